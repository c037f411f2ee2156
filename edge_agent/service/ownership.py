"""Keeps a run under sudo from leaving files that the service cannot open."""

import os
from contextlib import suppress
from pathlib import Path


def hand_over(path: Path) -> None:
    """Give a file that root has just made to the owner of its folder."""
    with suppress(OSError):
        folder = path.parent.stat()
        if os.geteuid() == path.lstat().st_uid == 0 != folder.st_uid:
            os.lchown(path, folder.st_uid, folder.st_gid)
