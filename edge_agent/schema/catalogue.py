"""What a field's name says about it: its kind, and a range that no true reading leaves.

A name is cut into words, so `temperature_C`, `DS18B20.Temperature` and `outdoorTemp` all hold a
temperature. As in English, the last word that is known decides: `battery_temperature` is a
temperature, and `temperature_sensor_battery` is not. A qualifier decides wherever it stands.
"""

import math
import re
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from edge_agent.repair.constraints import ANYTHING, Interval


class Meaning(NamedTuple):
    kind: str
    range: Interval = ANYTHING
    invalid: frozenset[float] = frozenset()


PASS = Meaning("pass")
SMOOTH = Meaning("smooth")
SWITCHING = Meaning("switching")
NOT_NEGATIVE = Interval(0, math.inf)
# Wide enough for kilns, Fahrenheit and kelvin. The codes are an unplugged DS18B20 in °C and °F,
# and the largest signed and unsigned 16-bit hundredths.
TEMPERATURE = Meaning("smooth", Interval(-273.15, 3000), frozenset((-127, -196.6, 327.67, 655.35)))
HUMIDITY = Meaning("smooth", Interval(0, 110))  # A wet sensor reads a little over 100 %.
COUNTER = Meaning("counter")
_METERED = "rain|water|gas|volume|consumption|usage|returned|act|import|export|pulses"

# Words that make a quantity a setting, or a figure drawn from it. The first row that matches wins.
_QUALIFIERS = (
    (
        "calibration|offset|correction|precision|threshold|limit|sensitivity|alarm|colou?r|set"
        "|command|cmnd|price|cost|tariff|yesterday|trend",
        PASS,
    ),
    ("setpoint|target|setting|min|max|peak|rate|gust|delta|change|per|net|remaining", SWITCHING),
)
# Of two rows that end on the same word, the earlier wins.
_QUANTITIES = (
    ("wind (dir|direction|deg|bearing)|winddir|heading|bearing|azimuth|compass", Meaning("angle")),
    ("temp|temperatur[ea]?|temp[cf]|t [cf]|dew ?point|celsius|fahrenheit", TEMPERATURE),
    ("wind ?chill|heat ?index", TEMPERATURE),
    ("hum|humi|humid|humidity|rh", HUMIDITY),
    ("pressure|press|baro|barometer|hpa|moisture|ph|distance|depth", SMOOTH),
    ("(water|tank|fuel|oil) level", SMOOTH),
    ("e?co 2", Meaning("smooth", NOT_NEGATIVE)),
    ("(apparent|reactive) energy", SWITCHING),  # These may run both ways.
    ("k?wh|a?energy|odometer|counter|^today$|^total$|^rain (mm|in)$", COUNTER),
    (f"total ({_METERED})|({_METERED}) total", COUNTER),
    ("a?power|watts?|voltage|volts?|current|amps?|freq|frequency|pf|flow|rpm|weight", SWITCHING),
    ("lux|illuminance|light|uvi?|pm|t?voc", Meaning("switching", NOT_NEGATIVE)),
    ("wind|windspeed|speed|vel|alt|altitude|elevation", SWITCHING),
    ("rain|rainfall|precipitation", SWITCHING),  # Often the amount since the last report.
    (  # Identifiers, diagnostics and buttons.
        "id|unit|mode|status|ok|low|interval|timeout|duration|delay|time|timestamp|ts|tst|date"
        "|datetime|epoch|uptime|millis|seq|version|linkquality|lqi|rssi|snr|signal|bat|batt|battery"
        "|period|brightness|dimmer|pos|position|button|action|relay|input|motion|occupancy|contact"
        "|count|person|people|move|moving|still|satellites|sats|[hvp]dop|accuracy|course|track|cog"
        "|lat|latitude|lon|lng|longitude|^(year|month|day|hour|minute|second)$",
        PASS,
    ),
)
_QUALIFYING, _NAMING = (
    [(re.compile(rf"\b(?:{words})\b"), meaning) for words, meaning in table]
    for table in (_QUALIFIERS, _QUANTITIES)
)
_WORD = re.compile(r"kWh|hPa|pH\b|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_BETWEEN_PARTS = re.compile(r"[./](?![^(\[]{0,16}[)\]])")  # But not in a unit: "Wind (km/h)".
# Parts that say nothing themselves, and leave the meaning to the part before.
_PLAIN = re.compile(r"(value|val|state|reading|raw|mean|avg)?( ?\d+)?")

_LONGITUDES = {"lat": ("lon", "lng", "long"), "latitude": ("longitude",)}


@lru_cache(maxsize=1024)
def meaning_of(name: str, context: str = "") -> Meaning | None:
    """What a field is, or None if its name is unknown. `context` is its topic or measurement.

    >>> meaning_of("ENERGY.Total").kind, meaning_of("ENERGY.Power").kind
    ('counter', 'switching')
    >>> meaning_of("value", "node1/sensor/temperature/state").kind
    'smooth'
    """
    for part in reversed(_BETWEEN_PARTS.split(f"{context}/{name}")):
        words = " ".join(_WORD.findall(part)).lower()
        if not _PLAIN.fullmatch(words):
            return _look_up(words)
    return None


def _look_up(words: str) -> Meaning | None:
    for pattern, meaning in _QUALIFYING:
        if pattern.search(words):
            return meaning
    found = [(m.end(), meaning) for pattern, meaning in _NAMING for m in pattern.finditer(words)]
    return max(found, key=itemgetter(0))[1] if found else None


def longitude_key(key: str, siblings: dict[str, object]) -> str | None:
    """If `key` names a latitude, the key among its siblings of the longitude that goes with it.

    >>> longitude_key("gps_lat", {"gps_lat": 51.5, "gps_lng": 0.0})
    'gps_lng'
    """
    match = re.fullmatch(r"(|.*[\W_]|gps)(latitude|lat)(|[\W_].*)", key.lower())
    if not match:
        return None
    wanted = {f"{match[1]}{word}{match[3]}" for word in _LONGITUDES[match[2]]}
    return next((sibling for sibling in siblings if sibling.lower() in wanted), None)


def is_paired_longitude(key: str, siblings: dict[str, object]) -> bool:
    if "lon" not in key.lower() and "lng" not in key.lower():
        return False
    return any(longitude_key(sibling, siblings) == key for sibling in siblings)


def position_name(lat_key: str) -> str:
    """`lat` gives `position`, and `home_lat` gives `home_position`."""
    return lat_key[: lat_key.lower().rindex("lat")] + "position"
