"""Checks a caller's arrays, and runs them through the same channel that `clean` uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_agent.batch.problem import Floats
from edge_agent.batch.windows import open_method
from edge_agent.repair.channel import Channel
from edge_agent.repair.guard import LARGEST, NumberGuard
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import FILE_METHODS
from edge_agent.schema.stated import make_settings


@dataclass(frozen=True, eq=False)
class Repair:
    """A repaired series, in the order that it was given."""

    values: NDArray[np.float64]
    modified: NDArray[np.bool_]
    settings: dict[str, Any]
    """The settings that were used, with those that were estimated."""


def run(method: str, times: ArrayLike, values: ArrayLike, **options: Any) -> Repair:
    times_s, raw = _seconds(times), _numbers("values", values)
    if len(times_s) != len(raw):
        raise ValueError(f"values: expected one for each of {len(times_s)} times, got {len(raw)}")
    ranges: list[float | None] = [None] * len(raw)
    if np.ndim(options.get("error_range", 0)):
        ranges = _error_ranges(options.pop("error_range"), len(raw)).tolist()
    stated = {key: _plain(value) for key, value in options.items() if value is not None}
    settings = make_settings({"method": method, **stated}, streaming=False)

    channel = Channel(settings, NumberGuard(settings), open_method(settings))
    samples = list(map(Sample, times_s.tolist(), raw.tolist(), ranges))
    arrivals = sorted(samples, key=lambda s: s.time_s) if method in FILE_METHODS else samples
    for sample in arrivals:
        channel.push(sample)
    channel.flush()
    repaired = np.array([sample.value for sample in samples], float)
    return Repair(repaired, repaired != raw, {**channel.method.describe(), **stated})


def _seconds(times: ArrayLike) -> Floats:
    """numpy's dates and durations would otherwise be read as counts of nanoseconds."""
    if getattr(getattr(times, "dtype", None), "kind", "") in ("m", "M"):
        moments = np.asarray(times)
        times = (moments - moments[:1]) / np.timedelta64(1, "s")
    return _numbers("times", times)


def _error_ranges(given: ArrayLike, count: int) -> Floats:
    ranges = _numbers("error_range", given)
    if len(ranges) != count:
        raise ValueError(f"error_range: expected one number or {count}, got {len(ranges)}")
    if (ranges < 0).any():
        raise ValueError(f"error_range: expected numbers, 0 or more, got {ranges.min()}")
    return ranges


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        numbers = np.ma.filled(np.ma.asarray(given).astype(float, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"{name}: expected an array of real numbers") from None
    if numbers.ndim != 1:
        raise ValueError(f"{name}: expected one dimension, got shape {numbers.shape}")
    for at in np.flatnonzero(~(np.abs(numbers) < LARGEST))[:1]:
        raise ValueError(
            f"{name}: expected finite numbers under {LARGEST:g}, got {numbers[at]} at index {at}; "
            "drop that point first"
        )
    return np.asarray(numbers)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
