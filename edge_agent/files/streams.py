"""Recordings of a stream, which `clean` turns into the JSON lines that `run` would have printed."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from edge_agent.capture import Start, read_capture
from edge_agent.files.envelopes import Envelopes
from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.order import backwards, is_newest_first
from edge_agent.files.progress import ProgressBar
from edge_agent.files.recording import Recording
from edge_agent.files.source import Source
from edge_agent.formats import nmea
from edge_agent.formats.decoder import LineDecoder, decode_payload
from edge_agent.formats.encoder import Encoder
from edge_agent.formats.message import Arrival, Dialect, Result, Unreadable
from edge_agent.pipeline import Rules

DIRECTION_LINES = 200  # Enough for each of a house's devices to report twice.


class Stream(Recording):
    _encoder = Encoder(lines=True)

    @abstractmethod
    def _replay(self) -> Iterator[Result]: ...

    def results(self) -> Iterator[Result]:
        for result in self._replay():
            self.tally.add(result)
            yield result
        if not self.tally.counters.received:
            raise Unclear(
                "no readings in it; expected CSV, JSON lines, NMEA with a fix, key:value lines, "
                "Influx line protocol, an MQTT log or a capture"
            )
        self._check_fields()

    def write(self, out: BinaryIO) -> None:
        for seq, result in enumerate(self.results(), 1):
            for _, payload in self._encoder.encode(result, seq):
                out.write(payload + b"\n")


class Log(Stream):
    """Lines as a device sent them, perhaps each in a logger's envelope."""

    def __init__(
        self,
        source: Source,
        rules: Rules,
        hints: Hints,
        progress: ProgressBar,
        *,
        stamped: bool = False,
        topical: bool = False,
    ) -> None:
        super().__init__(source, rules, progress)
        self._dialect = Dialect(source.name, hints.time, hints.timezone)
        self._envelope = {"stamped": stamped, "topical": topical}

    def _arrivals(self, lines: Iterable[bytes]) -> Iterator[Arrival]:
        return map(Envelopes(self._dialect, **self._envelope).open, lines)

    def _replay(self) -> Iterator[Result]:
        has_nmea = any(map(nmea.looks_like_nmea, self._first_lines()))
        pipeline = self._open_pipeline(self._rules, near_s=self._first_date() if has_nmea else None)
        newest_first = not has_nmea and is_newest_first(self._first_times())
        lines = self._track("repairing", self.source.byte_lines())
        if newest_first:
            self.tally.notes.append("it is newest first, and comes out oldest first")
            lines = backwards(lines)
        is_timed = False
        for arrival in self._arrivals(lines):
            for result in pipeline.feed(arrival):
                is_timed = is_timed or result.message.time_s is not None or bool(arrival.clock)
                yield result
        for result in self._close_pipeline(pipeline):
            is_timed = is_timed or result.message.time_s is not None or result.by_arrival
            yield result
        if not is_timed and self.tally.counters.received:
            if self._dialect.time not in (None, "arrival"):
                raise Unclear(f'--time: no message has a field "{self._dialect.time}"')
            self.tally.notes.append("with no times, each message of a device counts as one second")

    def _first_lines(self) -> Iterator[bytes]:
        return islice(self.source.byte_lines(), DIRECTION_LINES)

    def _first_times(self) -> Iterator[tuple[object, float]]:
        decoder = LineDecoder(self._dialect)
        for arrival in self._arrivals(self._first_lines()):
            with suppress(Unreadable):
                for each in [decode_payload(arrival)] if arrival.topic else decoder.decode(arrival):
                    time_s = arrival.clock.wall_s if arrival.clock else each.time_s
                    if time_s is not None:
                        yield (each.topic, each.device), time_s

    def _first_date(self) -> float | None:
        """A receiver may give many fixes before it gives a date, and a file lets us look ahead."""
        for line in self._track("reading", self.source.byte_lines()):
            with suppress(Unreadable):
                for report in nmea.parse_line(line):
                    if report.midnight_s is not None and report.time_of_day_s is not None:
                        return report.midnight_s + report.time_of_day_s
        return None


class Capture(Stream):
    """From `run --record`. The command's settings lie over those that the agent ran with."""

    def __init__(self, source: Source, rules: Rules, hints: Hints, progress: ProgressBar) -> None:
        super().__init__(source, rules, progress)
        self._hints = hints

    def _replay(self) -> Iterator[Result]:
        lines = self._track("repairing", self.source.byte_lines())
        pipeline, dialects = self._open_pipeline(self._rules), {}
        for item in read_capture(lines, self.tally.counters):
            if isinstance(item, Start):
                yield from self._close_pipeline(pipeline)
                rules = replace(self._rules, rules=[*item.rules, *self._rules.rules])
                pipeline = self._open_pipeline(
                    rules, learned=item.learned, max_channels=item.max_channels
                )
                dialects = {name: self._hinted(each) for name, each in item.dialects.items()}
                self._encoder = Encoder(lines=True, many_inputs=len(dialects) > 1)
            else:
                item.dialect = dialects[item.dialect.name]
                yield from pipeline.feed(item)
        yield from self._close_pipeline(pipeline)

    def _hinted(self, dialect: Dialect) -> Dialect:
        time, zone = self._hints.time or dialect.time, self._hints.timezone or dialect.timezone
        return replace(dialect, time=time, timezone=zone)
