"""`edge-agent reload`: as SIGHUP, but it waits, and fails if the daemon refuses the config."""

import argparse

from edge_agent.commands.asking import add_daemon_arguments, ask

add_arguments = add_daemon_arguments


def run(args: argparse.Namespace) -> int:
    ask(args, "reload")
    print("The config was reloaded.")
    return 0
