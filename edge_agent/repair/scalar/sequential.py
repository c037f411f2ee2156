"""The sequential test of one suspect reading: Local judges it first, and then IG."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_agent.repair.constraints import Constraints, Point
from edge_agent.repair.decision import Reason
from edge_agent.repair.scalar import params
from edge_agent.repair.scalar.likelihood import Errors, SpeedChanges
from edge_agent.repair.scalar.signal_model import FilterState, SignalModel
from edge_agent.repair.scalar.viterbi import Paths
from edge_agent.repair.scalar.vote import breach_of, breach_of_learned, outvoted_run


class Verdict(NamedTuple):
    run: int = 0  # How many of the first held readings are wrong.
    reason: Reason = "unlikely"
    gain: float | None = None  # IG's. A verdict of Local has none.


KEEP = Verdict()


class SequentialTest:
    __slots__ = ("_breach", "_paths", "_trend")

    def __init__(
        self,
        state: FilterState,
        suspect: Point,
        stated: Constraints | None,
        model: SignalModel,
        changes: SpeedChanges,
        errors: Errors,
    ) -> None:
        self._trend = max(0.0, model.autocorrelation) * state.speed
        self._paths = Paths(state, suspect.value, model, changes, errors)
        self._breach = breach_of(stated, state, suspect) if stated else None
        self._breach = self._breach or breach_of_learned(model, state, suspect)

    def verdict(self, held: Sequence[Point], *, final: bool) -> Verdict | None:
        """None means to wait for another reading. `held` starts with the suspect."""
        breach = self._breach
        if breach and (run := outvoted_run(breach, self._trend, held)):
            return Verdict(run, breach.reason)
        paths = self._paths
        for step, value in held[paths.length :]:
            paths.extend(step, value)
        run, gain, lead = paths.best()
        may_come_back = run == len(held) or (breach and not run and len(held) <= params.LONGEST_RUN)
        if not final and (may_come_back or lead < params.SETTLED):
            return None
        if 0 < run < len(held):
            return Verdict(run, breach.reason if breach else "unlikely", gain)
        return KEEP
