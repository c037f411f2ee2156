"""Recordings of a stream, which `clean` turns into the JSON lines that `run` would have printed."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

from edge_agent.capture import Start, read_capture
from edge_agent.files.dates import parse_time_of_day
from edge_agent.files.envelopes import Envelopes, split_stamp
from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.order import backwards, is_newest_first
from edge_agent.files.progress import ProgressBar
from edge_agent.files.recording import Recording
from edge_agent.files.source import Source
from edge_agent.files.spelled import find_spelling, spelled_time, with_times
from edge_agent.files.table.clock import Clock
from edge_agent.formats import nmea
from edge_agent.formats.decoder import LineDecoder, decode_payload
from edge_agent.formats.encoder import Encoder
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.result import Result
from edge_agent.pipeline import Rules
from edge_agent.pipeline.intake import Intake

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
        super().__init__(source, rules, hints, progress)
        self._dialect = Dialect(source.name, hints.time, hints.timezone)
        self._envelope = {"stamped": stamped, "topical": topical}
        self.times_of_day = stamped and any(
            parse_time_of_day(split_stamp(line)[0]) is not None for line in self._first_lines()
        )

    def _arrivals(self, lines: Iterable[bytes]) -> Iterator[Arrival]:
        return map(Envelopes(self._dialect, **self._envelope).open, lines)

    def _replay(self) -> Iterator[Result]:
        has_nmea = any(map(nmea.looks_like_nmea, self._first_lines()))
        spelling = None if has_nmea else self._spelling()
        pipeline = self._open_pipeline(self._rules, near_s=self._first_date() if has_nmea else None)
        newest_first = not has_nmea and is_newest_first(self._first_times(spelling))
        lines = self._track("repairing", self.source.byte_lines())
        if newest_first:
            self.tally.notes.append("it is newest first, and comes out oldest first")
            lines = backwards(lines)
        arrivals = self._arrivals(lines)
        if spelling:
            messages = chain.from_iterable(map(Intake(self.tally.counters).decode, arrivals))
            decided = map(pipeline.push, with_times(messages, spelling))
        else:
            decided = map(pipeline.feed, arrivals)
        is_timed = False
        for results in chain(decided, map(self._close_pipeline, [pipeline])):
            for result in results:
                is_timed = is_timed or result.record.time_s is not None or result.by_arrival
                yield result
        if not is_timed and self.tally.counters.received:
            if self._dialect.time not in (None, "arrival"):
                raise Unclear(f'--time: no message has a field "{self._dialect.time}"')
            self.tally.notes.append("with no times, each message of a device counts as one second")

    def _first_lines(self) -> Iterator[bytes]:
        return islice(self.source.byte_lines(), DIRECTION_LINES)

    def _preview(self, lines: Iterable[bytes]) -> Iterator[list[Record]]:
        """Each line's messages. What cannot be read is reported later, in the real pass."""
        decoder = LineDecoder(self._dialect)
        for arrival in self._arrivals(lines):
            try:
                yield [decode_payload(arrival)] if arrival.topic else decoder.decode(arrival)
            except Unreadable:
                yield []

    def _spelling(self) -> Clock | None:
        """How the messages spell their times, if that is not as a device would."""
        if not any(map(spelled_time, chain.from_iterable(self._preview(self._first_lines())))):
            return None
        lines = self._track("reading", self.source.byte_lines())
        if clock := find_spelling(self._preview(lines), self.hints):
            self.times_of_day = clock.times_of_day
            if clock.spelling:
                self.tally.notes.append(f"times are read {clock.spelling}")
        return clock

    def _first_times(self, spelling: Clock | None) -> Iterator[tuple[object, float]]:
        for each in with_times(chain.from_iterable(self._preview(self._first_lines())), spelling):
            time_s = each.arrival.clock.wall_s if each.arrival.clock else each.time_s
            if time_s is not None:
                yield (each.topic, each.device), time_s

    def _first_date(self) -> float | None:
        """A receiver may give many fixes before it gives a date, and a file lets us look ahead."""
        for line in self._track("reading", self.source.byte_lines()):
            with suppress(Unreadable):
                for report in nmea.parse_line(line):
                    if report.time_s is not None:
                        return report.time_s
        return None


class Capture(Stream):
    """From `run --record`. The command's settings lie over those that the agent ran with."""

    def _replay(self) -> Iterator[Result]:
        lines = self._track("repairing", self.source.byte_lines())
        pipeline, dialects = self._open_pipeline(self._rules), {}
        for item in read_capture(lines, self.tally.counters):
            if isinstance(item, Start):
                yield from self._close_pipeline(pipeline)
                rules = replace(self._rules, rules=[*item.rules, *self._rules.rules])
                if item.reload:  # The agent kept all that it had learned.
                    yield from pipeline.reconfigure(rules, item.max_channels)
                else:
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
        time, zone = self.hints.time or dialect.time, self.hints.timezone or dialect.timezone
        return replace(dialect, time=time, timezone=zone)
