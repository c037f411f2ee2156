"""`edge-agent run`: the daemon."""

import argparse

from edge_agent.commands.config_flags import add_config_flags, read_config
from edge_agent.service.agent import Agent

add_arguments = add_config_flags


def run(args: argparse.Namespace) -> int:
    Agent(read_config(args), lambda: read_config(args)).run()
    return 0
