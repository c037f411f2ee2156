"""Retained messages about the agent and its fields. Only the latest on each topic matters, so
they wait in memory, and never in the readings' way."""

from collections.abc import Container
from dataclasses import dataclass

from edge_agent.transports.broker import Message


@dataclass(slots=True, eq=False)
class Notice(Message):
    group: str = ""  # If the broker refuses one notice, the others in its group wait too.


class Notices:
    def __init__(self) -> None:
        self._groups: dict[str, dict[str, Notice]] = {}

    def put(self, notice: Notice) -> None:
        self._groups.setdefault(notice.group, {})[notice.topic] = notice

    def put_back(self, notice: Notice) -> None:
        self._groups.setdefault(notice.group, {}).setdefault(notice.topic, notice)

    def waiting(self, paused: Container[str]) -> dict[str, Notice] | None:
        for name, group in self._groups.items():
            if group and name not in paused:
                return group
        return None

    def take(self, paused: Container[str]) -> Notice | None:
        group = self.waiting(paused)
        return group.pop(next(iter(group))) if group else None
