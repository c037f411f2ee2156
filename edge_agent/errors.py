"""Failures that are the user's to mend, and the exit statuses of sysexits.h that go with them."""

USAGE = 64
BAD_DATA = 65
NO_INPUT = 66
UNAVAILABLE = 69
CANNOT_WRITE = 73
BAD_CONFIG = 78


class Failure(Exception):
    """Ends a command with this message and no traceback."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def problem_list(where: str, problems: list[str]) -> Failure:
    count = f"{len(problems)} problem{'s' * (len(problems) != 1)}"
    return Failure("\n  ".join([f"{where}: {count}", *problems]), BAD_CONFIG)
