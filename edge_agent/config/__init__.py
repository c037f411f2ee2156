"""The config file and the flags that stand for it, checked as a whole before anything starts."""

from edge_agent.config.load import DEFAULT_PATH, load_config
from edge_agent.config.model import Config, Output

__all__ = ["DEFAULT_PATH", "Config", "Output", "load_config"]
