"""The daemon's open inputs, taken together."""

import logging
from collections.abc import Container, Iterator
from functools import partial

from edge_agent.config import Config
from edge_agent.formats.record import Arrival
from edge_agent.pipeline import Counters
from edge_agent.service.sources import Wanted, inputs_of, message_test, open_source
from edge_agent.transports.endpoints import Input
from edge_agent.transports.poller import Poller
from edge_agent.transports.source import Source

log = logging.getLogger(__name__)


class Inputs:
    def __init__(
        self, identity: str, poller: Poller, counters: Counters, *, persistent: bool
    ) -> None:
        self.sources: dict[Input, Source] = {}
        self._identity, self._poller, self._counters = identity, poller, counters
        self._persistent = persistent
        self._tests: dict[Input, Wanted] = {}

    @property
    def have_ended(self) -> bool:
        return all(source.ended for source in self.sources.values())

    @property
    def problems(self) -> dict[str, str | None]:
        return {each.name: source.health.problem for each, source in self.sources.items()}

    def open(self, config: Config) -> None:
        """Those of the config that are not yet open."""
        self._tests = {each: message_test(config, each) for each in inputs_of(config)}
        for each in self._tests:
            if each not in self.sources:
                wanted = partial(self._wants, each)
                self.sources[each] = open_source(
                    config, each, self._identity, self._poller, wanted, persistent=self._persistent
                )

    def close(self, but: Container[Input] = ()) -> Iterator[Arrival]:
        """Yields what they still held."""
        for each in [each for each in self.sources if each not in but]:
            source = self.sources.pop(each)
            yield from source.close()
            self.count_overflow(each, source)

    def count_overflow(self, each: Input, source: Source) -> None:
        if lost := source.overflow:
            source.overflow -= lost
            self._counters.drop("overload", lost)
            log.warning(
                "%s: dropped %d lines that came faster than they could leave", each.name, lost
            )

    def _wants(self, each: Input, topic: str, payload: bytes) -> bool:
        return self._tests[each](topic, payload)
