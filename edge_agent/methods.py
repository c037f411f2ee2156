"""Builds a channel from its settings, by looking its method up by name."""

from typing import Any

from edge_agent.repair.channel import Channel
from edge_agent.repair.guard import NumberGuard
from edge_agent.repair.ig import IncrementalGreedy
from edge_agent.repair.local import Local
from edge_agent.repair.method import Method
from edge_agent.repair.settings import Settings


def open_channel(settings: Settings) -> Channel[Any]:
    return Channel(settings, NumberGuard(settings), _method(settings))


def _method(settings: Settings) -> Method[float]:
    if settings.kind == "pass":
        return Method()
    if settings.method == "ig":
        return IncrementalGreedy(settings)
    return Local(settings)
