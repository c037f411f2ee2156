"""Victron's VE.Direct text: about once a second, a block of labelled lines and a checksum.

Each line is CR, LF, a label, a tab and a value. The last has the label `Checksum` and the one byte
that makes the block's sum a multiple of 256. Replies of the HEX protocol may come in between.
"""

import re

from edge_agent.formats.reader import Reader
from edge_agent.formats.record import Arrival, Body, Dialect, Record, Unreadable

MOST_LINES = 64  # The protocol allows 22 in a block.
LINE_END = b"\r\n"

# A label's field, its unit, and how many of the label's counts make one of that unit.
_READINGS = {
    "V": ("battery_voltage", "V", 1000),
    "V2": ("battery_voltage_2", "V", 1000),
    "V3": ("battery_voltage_3", "V", 1000),
    "VS": ("starter_voltage", "V", 1000),
    "VM": ("midpoint_voltage", "V", 1000),
    "VPV": ("panel_voltage", "V", 1000),
    "PPV": ("panel_power", "W", 1),
    "I": ("battery_current", "A", 1000),
    "I2": ("battery_current_2", "A", 1000),
    "I3": ("battery_current_3", "A", 1000),
    "IL": ("load_current", "A", 1000),
    "P": ("battery_power", "W", 1),
    "T": ("battery_temperature", "°C", 1),
    "SOC": ("state_of_charge", "%", 10),
    "H17": ("discharged_energy", "kWh", 100),
    "H18": ("charged_energy", "kWh", 100),
    "H19": ("total_yield_energy", "kWh", 100),
    "AC_OUT_V": ("ac_voltage", "V", 100),
    "AC_OUT_I": ("ac_current", "A", 10),
}
_IDENTIFIERS = ("PID", "FW", "FWE", "SER#", "BMV")  # Text, even where it is all digits.
_OTHERS = r"H\d\d?|CE|DM|TTG|AR|OR|CS|ERR|MPPT|HSDS|MODE|WARN|MON|LOAD|Alarm|Relay"
_KNOWN_LINE = re.compile(rf"(?:{'|'.join((*_READINGS, *_IDENTIFIERS))}|{_OTHERS})\t[^\t.]*$")
_LINE = re.compile(rb"([A-Z][\w#]{0,8})\t([ -~]{0,33}?)(?::[\dA-F]{3,})?")
_HEX_REPLY = re.compile(r":[\dA-F]{3,}")
_INTEGER = re.compile(r"-?\d+")


class VeDirectReader(Reader):
    def __init__(self, dialect: Dialect) -> None:
        self._values: dict[str, str] = {}
        self._sum = 0
        self._is_certain = dialect.format == "vedirect"
        self._is_ruled_out = False

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        line = arrival.payload
        if line.startswith(b"Checksum\t"):
            self._is_certain = True
            return self._close(arrival)
        if self._is_certain and _HEX_REPLY.fullmatch(text):
            return []
        may_be = self._is_certain or (not self._is_ruled_out and _KNOWN_LINE.match(text))
        if not (may_be and (match := _LINE.fullmatch(line))):
            return None
        label, value = match[1].decode(), match[2].decode()
        is_cut_short = label in self._values or len(self._values) == MOST_LINES
        if is_cut_short:  # Or, if there never was a checksum, a sketch that prints the same label.
            self._values, self._sum, self._is_ruled_out = {}, 0, True
        self._values[label] = value
        self._sum += sum(LINE_END + line[: match.end(2)])
        if is_cut_short:
            raise Unreadable("a VE.Direct block with no checksum came before it", "checksum")
        return []

    def _close(self, arrival: Arrival) -> list[Record]:
        values, last = self._values, arrival.payload[: len(b"Checksum\t") + 1]
        missing = -(self._sum + sum(LINE_END + last)) % 256
        self._values, self._sum = {}, 0
        # A checksum that happens to be CR or LF was taken for the line's end.
        if not values or missing not in (LINE_END if last == b"Checksum\t" else b"\0"):
            raise Unreadable("a VE.Direct block with a wrong checksum", "checksum")
        body: Body = {}
        units = {}
        for label, value in values.items():
            count = int(value) if _INTEGER.fullmatch(value) and label not in _IDENTIFIERS else None
            if label in _READINGS:
                name, units[name], per_unit = _READINGS[label]
                body[name] = count if count is None or per_unit == 1 else count / per_unit
            else:
                body[label] = value if count is None else count
        return [Record(arrival, "block", body, units=units)]
