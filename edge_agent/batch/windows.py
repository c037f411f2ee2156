"""Looks up by name the methods that repair a window, or a whole recording, at a time."""

from edge_agent.batch import dynamic, greedy, scrolling
from edge_agent.batch.problem import Solver, quietly
from edge_agent.batch.whole import Global, Likeliest
from edge_agent.repair.method import Method, Progress
from edge_agent.repair.settings import Settings

SOLVERS: dict[str, Solver] = {"dp": dynamic.dp, "dpc": dynamic.dpc, "ug": greedy.ug}


def open_method(settings: Settings, progress: Progress | None = None) -> Method[float]:
    """Raises SettingsError if the method cannot run. So may a whole-recording one, when fed."""
    if settings.method in scrolling.SOLVERS:
        return scrolling.Scroll(settings)
    if settings.method == "global":
        return Global(settings, progress or quietly)
    solver = SOLVERS[settings.method.removeprefix("adaptive-")]
    return Likeliest(settings, progress or quietly, solver)
