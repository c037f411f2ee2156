"""Repairs runs of fixes that leave the track and come back."""

from edge_agent.repair.method import Method
from edge_agent.repair.position.plane import Plane, distance_m, rounded
from edge_agent.repair.sample import Position, Sample
from edge_agent.repair.settings import Settings

SUSPECT_SPEED = 70.0  # In m/s: faster than road traffic.


class Track(Method[Position]):
    look_ahead = 20

    def __init__(self, settings: Settings) -> None:
        self._last: Sample[Position] | None = None
        self._held: list[Sample[Position]] = []

    def push(self, sample: Sample[Position], usual_s: float) -> None:
        last = self._last or sample
        elapsed_s = max(sample.time_s - last.time_s, usual_s, 1.0)
        if distance_m(last.raw, sample.raw) > SUSPECT_SPEED * elapsed_s:
            self._held.append(sample)
            if len(self._held) > self.look_ahead:
                self.decide_oldest()
            return
        plane = Plane(last.raw)
        for held in self._held:
            point = plane.point(sample.raw) * (held.time_s - last.time_s) / elapsed_s
            held.repair(rounded(plane.position(point)), "speed")
            held.decided = True
        self._last, self._held, sample.decided = sample, [], True

    def decide_oldest(self) -> None:
        for held in self._held:
            held.flag("unconfirmed")
            self._last, held.decided = held, True
        self._held = []
