"""A Kalman filter for a receiver whose reports may be offset from its true place.

The receiver moves at a velocity that is a random walk, and reports `place + offset + noise`. The
offset is exactly 0 while it is on track. Both axes behave alike, so they share one covariance.

The state is the report rather than the place: a fix then observes one variable directly, and the
arithmetic stays well conditioned when a day's uncertainty meets a centimetre's.
"""

from typing import NamedTuple


class KalmanState(NamedTuple):
    """Metres and seconds. `rv` is the covariance of report and velocity, and so on, per axis.

    >>> estimate = KalmanState(0j, velocity=10 + 0j, rr=1.0).predicted(2.0, process_noise=0.0)
    >>> estimate.report
    (20+0j)
    >>> estimate.corrected(22 + 0j, noise=1.0).report
    (21+0j)
    >>> jumped = estimate.jumped(20 + 300j, noise=1.0)
    >>> jumped.offset, jumped.on_track().report
    (300j, (20+0j))
    """

    report: complex
    velocity: complex = 0j
    rr: float = 0.0
    rv: float = 0.0
    vv: float = 0.0
    offset: complex = 0j
    ro: float = 0.0
    vo: float = 0.0
    oo: float = 0.0

    @property
    def off_track(self) -> bool:
        return self.oo != 0

    def predicted(self, elapsed_s: float, process_noise: float) -> "KalmanState":
        """Dead reckoning. The velocity's variance grows by `process_noise` each second."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        t, grown = elapsed_s, process_noise * elapsed_s
        rr += t * (2 * rv + t * (vv + grown / 3))
        rv += t * (vv + grown / 2)
        return KalmanState(
            report + velocity * t, velocity, rr, rv, vv + grown, offset, ro + vo * t, vo, oo
        )

    def widened(self, variance: float, over_s: float) -> "KalmanState":
        """Allow for a change of velocity in the last `over_s` that adds `variance` to `rr`.

        The next fix then sets the velocity to that of the step it made. That stays in doubt,
        since the change may have come at any moment of the step.
        """
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        rv += variance / over_s
        vv += 3 * variance / over_s**2
        return KalmanState(report, velocity, rr + variance, rv, vv, offset, ro, vo, oo)

    def corrected(self, point: complex, noise: float) -> "KalmanState":
        """Take a fix whose offset is the one already estimated."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        variance = rr + noise
        pull, kept = (point - report) / variance, noise / variance
        return KalmanState(
            report + rr * pull,
            velocity + rv * pull,
            rr * kept,
            rv * kept,
            max(0.0, vv - rv * rv / variance),
            offset + ro * pull,
            ro * kept,
            vo - rv * ro / variance,
            oo - ro * ro / variance,
        )

    def jumped(self, point: complex, noise: float) -> "KalmanState":
        """Take a fix with a new offset. It says nothing of the true place."""
        place, velocity, rr, rv, vv, *_ = self.on_track()
        return KalmanState(point, velocity, noise, 0.0, vv, point - place, noise, -rv, rr + noise)

    def relocated(self, point: complex, noise: float) -> "KalmanState":
        """Take a fix as the true place, however it got there."""
        return KalmanState(point, self.velocity, noise, 0.0, self.vv)

    def on_track(self) -> "KalmanState":
        """The same estimate, for a receiver whose offset has gone."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        return KalmanState(report - offset, velocity, max(0.0, rr - 2 * ro + oo), rv - vo, vv)
