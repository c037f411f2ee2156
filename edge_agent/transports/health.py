"""The names of `link_state`, as the stream sources import them."""

from edge_agent.transports.link_state import Interrupted, keep_alive, network_problem
from edge_agent.transports.link_state import LinkState as Health

__all__ = ["Health", "Interrupted", "keep_alive", "network_problem"]
