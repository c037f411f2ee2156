"""The outbox's file. Every failure is a `DiskFull` or a `Damaged`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edge_agent.service.disk import set_aside

if TYPE_CHECKING:
    import sqlite3

VERSION = 1
ROW_OVERHEAD_BYTES = 60
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL,
        retain INTEGER NOT NULL, boot TEXT NOT NULL, skew_s REAL
    );
    CREATE TABLE clocks (boot TEXT PRIMARY KEY, skew_s REAL NOT NULL);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_PRAGMAS = """
    PRAGMA locking_mode = EXCLUSIVE;  -- So that WAL needs no shared-memory file.
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -256;
    PRAGMA wal_autocheckpoint = 256;
    PRAGMA journal_size_limit = 1048576;
"""
_DROP_OLDEST = "DELETE FROM outbox WHERE id = (SELECT min(id) FROM outbox WHERE id > ?)"
# Errors that say nothing against the file itself. Python 3.10 gives their text but not their code.
_PASSING = ("full", "I/O", "unable to open", "readonly", "locked")


class DiskFull(Exception):
    """Or otherwise unable to take a write for now."""


class Damaged(Exception):
    pass


@dataclass(slots=True)
class Entry:
    """`skew_s` is the wall clock less the steady clock when the message was stamped, during the
    boot `boot`. It is None if the time did not come from this machine."""

    id: int
    topic: str
    payload: bytes
    retain: bool
    boot: str
    skew_s: float | None
    put_s: float = 0.0  # On the steady clock. Not stored.

    @property
    def size(self) -> int:
        return len(self.topic) + len(self.payload) + ROW_OVERHEAD_BYTES


class Store:
    """The file exists, and SQLite is imported, only while there is something to store."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        self._unread = False  # The file holds entries that `survey` could not see.

    @contextmanager
    def _open(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3

        try:
            if self._db is None:
                self._db = sqlite3.connect(self.path)
                self._db.executescript(_PRAGMAS)
                if (version := _pragma(self._db, "user_version")) > VERSION:
                    raise Damaged(f"it has version {version}, from a newer edge-agent")
            with self._db:
                yield self._db
        except sqlite3.Error as error:
            self.close()
            failure = DiskFull if any(word in str(error) for word in _PASSING) else Damaged
            raise failure(error) from None

    def survey(self) -> tuple[int, int, dict[str, float]]:
        """How many entries there are, the last one's id, and each boot's last known skew."""
        if not self.path.exists() or not self.path.stat().st_size:
            return 0, 0, {}
        self._unread = True
        with self._open() as db:
            count, last, skews = 0, 0, {}
            if _pragma(db, "user_version"):
                count, last = db.execute("SELECT count(*), max(id) FROM outbox").fetchone()
                skews = dict(db.execute("SELECT boot, skew_s FROM clocks"))
        self._unread = False
        return count, last or 0, skews

    def count_after(self, entry_id: int) -> int:
        with self._open() as db:
            return int(
                db.execute("SELECT count(*) FROM outbox WHERE id > ?", [entry_id]).fetchone()[0]
            )

    def read_after(self, entry_id: int, most: int, most_bytes: int) -> list[Entry]:
        entries = []
        with self._open() as db:
            rows = db.execute(
                "SELECT id, CAST(topic AS TEXT), CAST(payload AS BLOB), retain, boot, skew_s "
                "FROM outbox WHERE id > ? ORDER BY id LIMIT ?",
                [entry_id, most],
            )
            for row in rows:
                entries.append(Entry(*row))
                most_bytes -= entries[-1].size
                if most_bytes <= 0:
                    break
        return entries

    def commit(
        self, new: Sequence[Entry], done_id: int, clock: tuple[str, float], keep_id: int, cap: int
    ) -> int:
        """In one transaction: forget the entries up to `done_id`, add `new`, note the clock, and
        drop the oldest entries after `keep_id` until `cap` bytes suffice. Returns the dropped."""
        if self._unread:
            raise DiskFull("it could not be opened at the start")
        with self._open() as db:
            if not _pragma(db, "user_version"):
                db.executescript(_SCHEMA)
            db.execute("DELETE FROM outbox WHERE id <= ?", [done_id])
            rows = ((e.id, e.topic, e.payload, e.retain, e.boot, e.skew_s) for e in new)
            db.executemany("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?)", rows)
            if not db.execute(
                "SELECT 1 FROM clocks WHERE boot = ? AND skew_s = ?", clock
            ).fetchone():
                db.execute("INSERT OR REPLACE INTO clocks VALUES (?, ?)", clock)
            dropped = 0
            while _used_bytes(db) > cap and (gone := db.execute(_DROP_OLDEST, [keep_id]).rowcount):
                dropped += gone
            return dropped

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            with suppress(db.Error):
                db.close()

    def remove(self) -> None:
        """Unlike DELETE, this works on a full disk, and gives the space back."""
        self.close()
        try:
            # In this order: SQLite ignores a log without its file, but not the other way round.
            self.path.unlink(missing_ok=True)
            Path(f"{self.path}-wal").unlink(missing_ok=True)
        except OSError as error:
            raise DiskFull(error.strerror) from None

    def set_aside(self, why: Exception) -> None:
        self.close()
        self._unread = False
        set_aside(self.path, why, companions=["-wal"])


def _pragma(db: "sqlite3.Connection", name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _used_bytes(db: "sqlite3.Connection") -> int:
    return (_pragma(db, "page_count") - _pragma(db, "freelist_count")) * _pragma(db, "page_size")
