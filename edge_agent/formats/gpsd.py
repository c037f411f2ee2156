"""gpsd's JSON reports, read as if they were a receiver's sentences."""

from edge_agent.formats.fixes import FixAssembler
from edge_agent.formats.nmea import Report
from edge_agent.formats.objects import parse_object
from edge_agent.formats.record import Arrival, Body, Dialect, Record
from edge_agent.formats.timestamps import DAY_S, parse_time
from edge_agent.repair.validation import is_number

TWO_DIMENSIONAL = 2  # The lowest `mode` that is a fix.
DEAD_RECKONING = 5  # A `status`.
_TPV = {"lat": "lat", "lon": "lon", "alt": "alt", "altMSL": "alt", "speed": "speed"}
_TPV |= {"track": "course", "eph": "accuracy"}
_SKY = {"uSat": "satellites", "hdop": "hdop"}


class GpsdReader(FixAssembler):
    """A sky view has no position, so its figures are kept for the fixes that follow."""

    def __init__(self, dialect: Dialect, near_s: float | None = None) -> None:
        super().__init__(dialect, near_s)
        self._sky: Body = {}

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        if not (arrival.dialect.gpsd and text.startswith("{")):
            return None
        body = parse_object(text)
        if body.get("class") == "SKY":
            self._sky |= _pick(body, _SKY)
        if body.get("class") != "TPV":
            return []
        values, mode = _pick(body, _TPV) | self._sky, body.get("mode")
        has_fix = is_number(mode) and mode >= TWO_DIMENSIONAL and {"lat", "lon"} <= values.keys()
        has_fix = has_fix and body.get("status") != DEAD_RECKONING
        time_s = parse_time(body.get("time"), None)
        # gpsd may report a fix again once it has the altitude, which makes that a second sentence.
        report = Report("TPV" + "3" * ("alt" in values), None, None, has_fix, values)
        if time_s is not None:
            report.time_of_day_s = time_s % DAY_S
            report.midnight_s = time_s - report.time_of_day_s
        return self.push(report, arrival)


def _pick(body: Body, names: dict[str, str]) -> Body:
    return {ours: body[theirs] for theirs, ours in names.items() if is_number(body.get(theirs))}
