"""A Kalman filter for a receiver whose reports may be offset from its true place.

The receiver moves at a velocity that wanders at random, and reports `place + offset + noise`. The
offset is exactly 0 while it is on track. Both axes behave alike, so they share one covariance.

The state is the report rather than the place: a fix then observes one variable directly, and the
arithmetic stays well conditioned when a day's uncertainty meets a centimetre's.
"""

from typing import NamedTuple


class Belief(NamedTuple):
    """Metres and seconds. `rv` is the covariance of report and velocity, and so on, per axis.

    >>> belief = Belief(report=0j, velocity=10 + 0j, rr=1.0).ahead(2.0, wander=0.0)
    >>> belief.report
    (20+0j)
    >>> belief.corrected(22 + 0j, noise=1.0).report
    (21+0j)
    >>> jumped = belief.jumped(20 + 300j, noise=1.0)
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
    def astray(self) -> bool:
        return self.oo != 0

    def ahead(self, elapsed_s: float, wander: float) -> "Belief":
        """Dead reckoning. The velocity's variance grows by `wander` each second."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        t, grown = elapsed_s, wander * elapsed_s
        rr += t * (2 * rv + t * (vv + grown / 3))
        rv += t * (vv + grown / 2)
        return Belief(
            report + velocity * t, velocity, rr, rv, vv + grown, offset, ro + vo * t, vo, oo
        )

    def shaken(self, variance: float, over_s: float) -> "Belief":
        """Allow for a change of velocity in the last `over_s` that adds `variance` to `rr`.

        The next fix then sets the velocity to that of the step it made. That stays in doubt,
        since the change may have come at any moment of the step.
        """
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        rv += variance / over_s
        vv += 3 * variance / over_s**2
        return Belief(report, velocity, rr + variance, rv, vv, offset, ro, vo, oo)

    def corrected(self, point: complex, noise: float) -> "Belief":
        """Take a fix whose offset is the one already believed."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        spread = rr + noise
        pull, kept = (point - report) / spread, noise / spread
        return Belief(
            report + rr * pull,
            velocity + rv * pull,
            rr * kept,
            rv * kept,
            max(0.0, vv - rv * rv / spread),
            offset + ro * pull,
            ro * kept,
            vo - rv * ro / spread,
            oo - ro * ro / spread,
        )

    def jumped(self, point: complex, noise: float) -> "Belief":
        """Take a fix with a new offset. It says nothing of the true place."""
        place, velocity, rr, rv, vv, *_ = self.on_track()
        return Belief(point, velocity, noise, 0.0, vv, point - place, noise, -rv, rr + noise)

    def relocated(self, point: complex, noise: float) -> "Belief":
        """Take a fix as the true place, however it got there."""
        return Belief(point, self.velocity, noise, 0.0, self.vv)

    def on_track(self) -> "Belief":
        """The same belief, for a receiver whose offset has gone."""
        report, velocity, rr, rv, vv, offset, ro, vo, oo = self
        return Belief(report - offset, velocity, max(0.0, rr - 2 * ro + oo), rv - vo, vv)
