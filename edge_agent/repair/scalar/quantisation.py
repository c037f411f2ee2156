"""The steps that a sensor's values come in, so that a repair looks like one of its readings."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

from edge_agent.repair.circle import unwound, wound
from edge_agent.repair.grid import shifted

MOST_DECIMALS = 12
LATTICE_VALUES = 5  # Fewer distinct values too often lie on a coarse lattice by chance.
FIRST_SHARE = 0.002  # Of the value. Few sensors resolve less than 9 bits.


def decimals(value: float) -> int:
    """How many digits follow the point.

    >>> decimals(20.0), decimals(21.0625), decimals(1e-05)
    (0, 4, 5)
    """
    mantissa, _, exponent = repr(value).partition("e")
    return max(0, len(mantissa.partition(".")[2].rstrip("0")) - int(exponent or 0))


def first_step(value: float) -> float:
    """A cautious guess at the resolution of a sensor, from one reading.

    >>> first_step(40), first_step(19.1), first_step(4.06), first_step(4.0625)
    (1.0, 0.1, 0.1, 0.0625)
    """
    digits = decimals(float(value))
    binary = 1 / float(value).as_integer_ratio()[1]
    # Sketches print two or more decimals whatever the sensor resolves, so the last means little.
    decimal = 10.0 ** -(digits - 1 if digits > 1 else digits)
    return max(binary, decimal, FIRST_SHARE * abs(value))


def snap(estimate: float, readings: Sequence[float], resolution: float | None = None) -> float:
    """The nearest value on the lattice that the readings lie on.

    >>> snap(21.04, [21.0, 21.0625, 21.125, 21.25, 20.9375]), snap(20.26, [20.1, 20.4])
    (21.0625, 20.3)
    """
    origin, distinct = readings[-1], set(map(float, readings))
    if resolution:
        steps = round((estimate - origin) / resolution)
        return shifted(origin, steps * resolution) if steps else origin
    digits = max(map(decimals, distinct))
    if len(distinct) >= LATTICE_VALUES and digits <= MOST_DECIMALS:
        per_unit = 10**digits
        step = reduce(math.gcd, [round((each - origin) * per_unit) for each in distinct]) / per_unit
        estimate = origin + step * round((estimate - origin) / step) if step else estimate
    return round(estimate, digits) + 0.0


def between(
    start: float,
    end: float,
    share: float,
    readings: Iterable[float],
    resolution: float | None,
    *,
    is_circular: bool,
) -> float:
    """The likeliest value, not the edge of what the limits allow, which would leave a stump."""
    if start == end:
        return end
    neighbours = [*readings, end]
    if not is_circular:
        return snap(start + share * (end - start), neighbours, resolution)
    estimate = wound(start + share * (unwound(end, start) - start), neighbours)
    return wound(snap(estimate, neighbours, resolution), neighbours)
