"""Refuses a job that would not fit in memory, before it takes any."""

import os

from edge_agent.validation import SettingsError

GIB = 2**30
UNKNOWN_MEMORY = 4 * GIB  # Assumed where the system does not say how much it has.


def spare_bytes() -> float:
    """Half of the machine's memory. The rest is for the recording itself, and other programs."""
    try:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        installed = 0
    return (installed if installed > 0 else UNKNOWN_MEMORY) / 2


def require(needed_bytes: float, advice: str, most_bytes: float = float("inf")) -> None:
    allowed_bytes = min(most_bytes, spare_bytes())
    if needed_bytes > allowed_bytes:
        need, limit = f"{needed_bytes / GIB:,.1f} GiB", f"{allowed_bytes / GIB:,.1f} GiB"
        raise SettingsError([f"method: needs {need} of memory and may use {limit}; {advice}"])
