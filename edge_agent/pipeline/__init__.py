"""Records in, results out: the one path for `run`, `clean` and `report`.

Nothing here touches a file, socket, thread or clock. Time is an argument, so a recording with
its arrival times reaches the same decisions as the live run did.
"""

from edge_agent.pipeline.counters import Counters
from edge_agent.pipeline.router import Pipeline
from edge_agent.schema.rules import Rule, Rules

__all__ = ["Counters", "Pipeline", "Rule", "Rules"]
