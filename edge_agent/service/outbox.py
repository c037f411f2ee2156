"""Messages on their way to the broker, in order, until it acknowledges them.

From oldest to newest, a message is in one of four places:

    sent      handed out by `take`, and not yet answered
    ready     read back from the file, next to be sent
    on disk   in the file alone
    fresh     in memory alone

Invariant: every message that is not in the file is newer than every one that is. Anything that
stays unanswered for `COMMIT_S` is written, so a broker that keeps up causes no write at all.
The file is removed once all that it holds has been answered.
"""

import logging
import math
from collections import deque
from contextlib import suppress
from pathlib import Path

from edge_agent.formats.encoder import restamp
from edge_agent.pipeline import Counters
from edge_agent.service.store import Damaged, DiskFull, Entry, Store
from edge_agent.transports import clock

log = logging.getLogger(__name__)

COMMIT_S = 0.7  # Leaves time for the write itself within the promised second.
COMMIT_BYTES = 512 * 1024  # A flood is written sooner.
MEMORY_BYTES = 4 * 1024 * 1024  # Held while the disk is full; beyond that the oldest go.
DISK_RETRY_S = 2
PAGE, PAGE_BYTES = 256, 256 * 1024
CLOCK_STEP_S = 1.0  # NTP slews a smaller error away, which moves the steady clock as well.


def _boot() -> str:
    """The steady clock starts anew with each boot, so a skew means nothing in another."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return f"{clock.now().wall_s:.0f}"


class Outbox:
    def __init__(self, path: Path, cap_bytes: int, counters: Counters) -> None:
        self.cap_bytes = cap_bytes
        self.problem: str | None = None
        self._store = Store(path)
        self._counters = counters
        self._sent: dict[int, Entry] = {}
        self._ready: deque[Entry] = deque()
        self._fresh: deque[Entry] = deque()
        self._fresh_bytes = 0
        self._on_disk = 0
        self._stored_id = self._taken_id = 0  # The newest in the file, and the newest out of it.
        self._tidy_s = math.inf  # When to erase acknowledged entries from the file.
        self._retry_s = 0.0
        self._boot = _boot()
        self._skews: dict[str, float] = {}
        try:
            self._on_disk, self._stored_id, self._skews = self._store.survey()
        except Damaged as error:
            self._abandon(error)
        except DiskFull as error:
            log.error("cannot open %s: %s; it is left for the next start", path, error)
        self._next_id = self._stored_id + 1
        self.note_clock()

    def __len__(self) -> int:
        return len(self._sent) + len(self._ready) + self._on_disk + len(self._fresh)

    @property
    def unanswered(self) -> list[Entry]:
        return list(self._sent.values())

    @property
    def backlog(self) -> int:
        """Messages that wait in memory alone."""
        return len(self._fresh)

    def put(self, topic: str, payload: bytes, retain: bool, skew_s: float | None) -> None:
        entry = Entry(self._next_id, topic, payload, retain, self._boot, skew_s, clock.steady())
        self._next_id += 1
        self._fresh.append(entry)
        self._fresh_bytes += entry.size
        while self._fresh_bytes > MEMORY_BYTES and self._retry_s:
            self._fresh_bytes -= self._fresh.popleft().size
            self._counters.drop("disk_full")
            log.error("the disk is full and so is memory; dropping the oldest messages")

    def take(self) -> Entry | None:
        """The next message to send. If the clock has been set since it came, it is restamped."""
        if self._on_disk and not self._ready:
            self._read_page()
        if self._ready:
            entry = self._ready.popleft()
        elif self._fresh and not self._on_disk:
            entry = self._fresh.popleft()
            self._fresh_bytes -= entry.size
            self._taken_id = entry.id
        else:
            return None
        if entry.skew_s is not None:
            shift_s = self._skews.get(entry.boot, entry.skew_s) - entry.skew_s
            if abs(shift_s) > CLOCK_STEP_S:
                with suppress(ValueError, KeyError, TypeError):  # Bit rot; send it as it is.
                    entry.payload = restamp(entry.payload, shift_s)
                entry.skew_s += shift_s
        self._sent[entry.id] = entry
        return entry

    def done(self, entry_id: int) -> Entry | None:
        if entry_id <= self._stored_id and self._tidy_s == math.inf:
            self._tidy_s = clock.steady() + COMMIT_S
        return self._sent.pop(entry_id, None)

    def rewind(self) -> None:
        """The connection is gone, so what was sent and not answered must be sent again."""
        again = [*self._sent.values(), *self._ready]
        self._sent.clear()
        self._ready.clear()
        if not again:
            return
        self._taken_id = again[0].id - 1
        for entry in reversed(again):
            if entry.id > self._stored_id:
                self._fresh.appendleft(entry)
                self._fresh_bytes += entry.size
            else:
                self._on_disk += 1
        if again[0].id <= self._stored_id:
            with suppress(DiskFull, Damaged):  # The next read will meet it again.
                self._on_disk = self._store.count_after(self._taken_id)

    def note_clock(self) -> None:
        wall_s, steady_s = clock.now()
        known_s = self._skews.get(self._boot, math.inf)
        if abs(wall_s - steady_s - known_s) > CLOCK_STEP_S:
            self._skews[self._boot] = wall_s - steady_s
            if self._stored_id:  # So that it is still known after a reboot.
                self._tidy_s = steady_s
            if known_s != math.inf:
                log.info("the clock was set, by %+.0f s", wall_s - steady_s - known_s)

    @property
    def deadline_s(self) -> float:
        """When to `commit`, on the steady clock."""
        return self._retry_s or min(self._tidy_s, self._store_s())

    def _store_s(self) -> float:
        """When what is in memory alone must be written."""
        if self._fresh_bytes > COMMIT_BYTES:
            return 0.0
        for entry in self._sent.values():
            if entry.id > self._stored_id:
                return entry.put_s + COMMIT_S
        return self._fresh[0].put_s + COMMIT_S if self._fresh else math.inf

    def commit(self, now_s: float) -> None:
        try:
            self._write(with_new=now_s >= self._store_s())
        except Damaged as error:
            self._abandon(error)
            self._retry_s = now_s + COMMIT_S / 4
        except DiskFull as error:
            if not self._retry_s:
                log.error(
                    "cannot write %s: %s; holding messages in memory", self._store.path, error
                )
            self._retry_s, self.problem = now_s + DISK_RETRY_S, f"cannot be written: {error}"
        else:
            self._retry_s, self._tidy_s, self.problem = 0.0, math.inf, None

    def _write(self, *, with_new: bool) -> None:
        """Erase what has been answered. What is merely in flight is not stored along the way,
        since its answer would call for another write, and so on for ever."""
        unanswered = next(iter(self._sent), self._ready[0].id if self._ready else None)
        done_id = self._taken_id if unanswered is None else unanswered - 1
        is_spent = self._stored_id <= done_id or not (self._on_disk or unanswered)
        # A spent file is kept only if it is about to be used again, and the disk has room.
        if self._stored_id and is_spent and (self._retry_s or not with_new):
            self._store.remove()
            self._stored_id = 0
        if not (with_new or self._stored_id):
            return
        unstored = (entry for entry in self._sent.values() if entry.id > self._stored_id)
        new = [*unstored, *self._fresh] if with_new else []
        clock_row = (self._boot, self._skews[self._boot])
        dropped = self._store.commit(new, done_id, clock_row, self._taken_id, self.cap_bytes)
        self._on_disk -= dropped
        if new:
            self._stored_id = new[-1].id
            self._on_disk += len(self._fresh)
            self._fresh.clear()
            self._fresh_bytes = 0
        if dropped:
            self._counters.drop("outbox_full", dropped)
            log.warning("the outbox is at its size cap; dropped the oldest %d messages", dropped)

    def close(self) -> None:
        self.rewind()
        for _ in range(2):  # Twice, in case the first finds the file damaged.
            self.commit(clock.steady() + COMMIT_S)
        if self._fresh:
            self._counters.drop("disk_full", len(self._fresh))
            log.error("%d messages could be neither sent nor stored", len(self._fresh))
            self._fresh.clear()
        self._store.close()

    def _read_page(self) -> None:
        try:
            self._ready.extend(self._store.read_after(self._taken_id, PAGE, PAGE_BYTES))
        except Damaged as error:
            self._abandon(error)
        except DiskFull:
            self._tidy_s = min(self._tidy_s, clock.steady() + DISK_RETRY_S)
        else:
            self._on_disk = max(0, self._on_disk - len(self._ready)) if self._ready else 0
            self._taken_id = self._ready[-1].id if self._ready else self._taken_id

    def _abandon(self, why: Damaged) -> None:
        self._store.set_aside(why)
        if self._on_disk:
            self._counters.drop("damaged", self._on_disk)
        if self._ready:
            self._taken_id = self._ready[0].id - 1
        self._fresh.extendleft(reversed(self._ready))
        self._fresh_bytes += sum(entry.size for entry in self._ready)
        self._ready.clear()
        self._on_disk = self._stored_id = 0
