"""Runs `clean` or `report` in this process, which is far quicker than starting another."""

import contextlib
import csv
import io
import json
import logging
import signal
from dataclasses import dataclass

from edge_agent.cli import main


@dataclass
class Outcome:
    status: int
    data: bytes | None  # None if no output was left.
    said: str

    @property
    def text(self):
        assert self.status == 0, self.said
        return self.data.decode()

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.text, newline="")))

    @property
    def messages(self):
        return [json.loads(line) for line in self.text.splitlines()]


def save(folder, content, name="log.txt"):
    """`content` is bytes, text, or a list of lines."""
    if isinstance(content, list):
        content = "".join(f"{json.dumps(x) if isinstance(x, dict) else x}\n" for x in content)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def run(command, path, *flags):
    out, said = path.with_name("output"), io.StringIO()
    out.unlink(missing_ok=True)
    with _process_left_as_it_was(), contextlib.redirect_stderr(said):
        status = main([command, str(path), "-o", str(out), "--timezone", "UTC", *map(str, flags)])
    return Outcome(status, out.read_bytes() if out.exists() else None, said.getvalue())


@contextlib.contextmanager
def _process_left_as_it_was():
    logger = logging.getLogger("edge_agent")
    handlers, level = logger.handlers, logger.level
    actions = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        logger.handlers = handlers
        logger.setLevel(level)
        for number, action in actions.items():
            signal.signal(number, action)
