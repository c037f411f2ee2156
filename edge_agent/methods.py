"""Builds a channel from its settings, by looking its method up by name."""

from typing import Any

from edge_agent.repair.channel import Channel
from edge_agent.repair.guard import NumberGuard
from edge_agent.repair.ig import IncrementalGreedy
from edge_agent.repair.local import Local
from edge_agent.repair.method import Method, Progress
from edge_agent.repair.settings import Settings


def open_channel(settings: Settings, progress: Progress | None = None) -> Channel[Any]:
    if settings.kind == "position":
        from edge_agent.repair.position import PositionGuard, Track

        return Channel(settings, PositionGuard(settings), Track(settings))
    return Channel(settings, NumberGuard(settings), _method(settings, progress))


def _method(settings: Settings, progress: Progress | None) -> Method[float]:
    if settings.kind == "pass":
        return Method()
    if settings.method == "ig":
        return IncrementalGreedy(settings)
    if settings.method in ("local", "auto"):
        return Local(settings)
    # Imported here because it needs numpy, which the default daemon never loads.
    from edge_agent.batch.windows import open_method

    return open_method(settings, progress)
