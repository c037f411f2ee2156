"""Time zones, as a config or a table's header names them."""

import re
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo

from edge_agent.validation import suggestion

ZONE = re.compile(
    r"(?P<name>\b(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)"
    r"/[\w/+-]+)|(?:UTC|GMT|(?<![a-z])(?:utc|gmt))(?![A-Za-z])(?P<offset> ?[-+] ?\d[\d:]*)?"
)


def parse_zone(name: str) -> tzinfo:
    """A name such as Europe/Berlin, or UTC, or an offset such as +02:00. Raises ValueError."""
    if name.upper() in ("UTC", "Z", "GMT"):
        return timezone.utc
    if offset := re.fullmatch(r"(?:UTC)?([+-])([01]?\d):?([0-5]\d)?", name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(span if offset[1] == "+" else -span)
    import zoneinfo  # Only for those who name a zone.

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        if name.lower() in known:
            return zoneinfo.ZoneInfo(known[name.lower()])
        hint = suggestion(name, known.values())
        if not hint.startswith("did"):
            hint = 'use a name such as "Europe/Berlin", or "+01:00"'
        raise ValueError(f'"{name}" is no time zone; {hint}') from None


def stated_zone(text: str) -> tzinfo | None:
    """
    >>> [str(stated_zone(text)) for text in ("Date Time, GMT-04:00", "time_utc", "Date/Time")]
    ['UTC-04:00', 'UTC', 'None']
    """
    for match in ZONE.finditer(text):
        with suppress(ValueError):
            return parse_zone(match["name"] or "UTC" + (match["offset"] or "").replace(" ", ""))
    return None
