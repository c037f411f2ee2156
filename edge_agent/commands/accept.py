"""`edge-agent accept`: believe the level at which a field reads."""

import argparse

from edge_agent.commands.ordering import add_order_arguments, give_order

add_arguments = add_order_arguments


def run(args: argparse.Namespace) -> int:
    return give_order(args, "accept", "its present level is believed")
