"""systemd's notification protocol: one datagram for each piece of news."""

import contextlib
import math
import os
import socket


class Notifier:
    """Does nothing unless systemd started the process."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        limit_s = int(microseconds) / 1e6 if address and watched and microseconds.isdigit() else 0
        self._interval_s = limit_s / 2  # As sd_watchdog_enabled(3) advises.
        self.deadline_s = 0.0 if limit_s else math.inf

    def send(self, news: str) -> None:
        if not self._address:
            return
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.sendto(news.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)

    def service(self, now_s: float) -> None:
        """Called from the data loop, so that a stuck loop starves the watchdog."""
        if now_s >= self.deadline_s:
            self.send("WATCHDOG=1")
            self.deadline_s = now_s + self._interval_s
