"""`edge-agent reload`: as SIGHUP, but it waits, and fails if the daemon refuses the config."""

import argparse

from edge_agent.commands.asking import add_daemon_arguments, ask
from edge_agent.errors import BAD_CONFIG, Failure

add_arguments = add_daemon_arguments


def run(args: argparse.Namespace) -> int:
    if refusal := ask(args, "reload")["refusal"]:
        raise Failure(f"{refusal}\nThe old config goes on.", BAD_CONFIG)
    print("The config was reloaded.")
    return 0
