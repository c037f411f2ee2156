"""Writing files so that a power cut cannot leave half of one."""

import itertools
import logging
import os
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)


def replace_file(path: Path, lines: Iterable[str]) -> None:
    draft = path.with_name(f"{path.name}.new")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def set_aside(path: Path, why: object, companions: Iterable[str] = ()) -> None:
    """Rename a file that cannot be used, with the files whose names extend its own."""
    names = (path.with_name(f"{path.name}.damaged-{n}") for n in itertools.count(1))
    target = next(name for name in names if not name.exists())
    try:
        for suffix in ("", *companions):
            if Path(f"{path}{suffix}").exists():
                os.rename(f"{path}{suffix}", f"{target}{suffix}")
    except OSError as error:
        log.error("%s cannot be used (%s), nor set aside (%s)", path, why, error.strerror)
    else:
        log.error("%s cannot be used (%s); it is kept as %s", path, why, target.name)
