"""Numbered readings, so that a test can count what arrives."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path


def readings(start, stop, **extra):
    """A steady temperature, which no repair would hold or change."""
    return [{"n": n, "temperature": 20.5, **extra} for n in range(start, stop)]


def numbers(bodies):
    return [body["n"] for body in bodies]


def once(bodies):
    """Without redeliveries, dropped as a consumer would: by a `seq` that it already has."""
    return list({body["qc"]["seq"]: body for body in bodies}.values())


def stored(state_dir):
    """How many messages a kill would now leave in the outbox. The agent locks it, hence a copy."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, sqlite3.Error):
        for path in state_dir.glob("outbox.sqlite*"):
            shutil.copy(path, folder)
        with closing(sqlite3.connect(Path(folder, "outbox.sqlite"))) as db:
            return db.execute("SELECT count(*) FROM outbox").fetchone()[0]
    return 0
