"""The only place where the agent reads the time."""

import time
from functools import partial

from edge_agent.formats.record import Instant

# Unlike the plain monotonic clock, Linux's boot clock runs on while a machine sleeps, so that
# waking up does not look as if the wall clock had been set.
steady = (
    partial(time.clock_gettime, time.CLOCK_BOOTTIME)
    if hasattr(time, "CLOCK_BOOTTIME")
    else time.monotonic
)


def now() -> Instant:
    return Instant(time.time(), steady())
