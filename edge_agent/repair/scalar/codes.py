"""The values that sensors and loggers send in place of a measurement."""

POWER_ON = (85, 185)  # A DS18B20 wakes at 85 °C, which is 185 °F.
EVERYDAY = (0, -1, *POWER_ON)  # Codes that are also ordinary values.
LOGGER_CODES = frozenset((-999, -999.9, -9999, 9999, -7999, 7999, -6999, -99999))
_LIMITS = tuple(2**bits / 10**places for bits in (15, 16, 31, 32) for places in range(4))
# A small negative number that is read as unsigned lands just below a limit.
NEAR = 0.001


def is_sentinel(value: float) -> bool:
    """Whether it is a logger's code, or the limit of an integer, in units or in fractions.

    >>> [is_sentinel(v) for v in (-9999, 65535, 65500, 3276.7, 2**32 - 1500, 3275, 655)]
    [True, True, True, True, True, False, False]
    """
    size = abs(value)
    for limit in _LIMITS:
        # Everyday values lie near the smaller limits, so there only the very last steps count.
        if (
            -1e-9 * limit
            <= limit - size
            <= (NEAR * limit if limit >= 2**16 else 1.01 * limit / 2**15)
        ):
            return True
    return value in LOGGER_CODES
