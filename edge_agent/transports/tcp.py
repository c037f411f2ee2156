"""What Linux can do for a TCP connection, and tell of it. Elsewhere these do nothing."""

import math
import socket
import struct
import sys
from contextlib import suppress

# Of `struct tcp_info`: unacked, last_data_sent, last_ack_recv and notsent_bytes.
_TCP_INFO = struct.Struct("=24xI16xI8xI84xI")


def cork(sock: socket.socket, is_corked: bool) -> None:
    """While corked, small writes are joined, which spares both ends a wake-up for each."""
    if sys.platform == "linux":
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, is_corked)


def upload_idle_s(sock: socket.socket) -> float:
    """How long ago an unfinished upload last moved. Infinite if there is none."""
    if sys.platform == "linux":
        with suppress(OSError, struct.error):
            info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            unacknowledged, sent_ms, acknowledged_ms, unsent = _TCP_INFO.unpack(info)
            if unacknowledged or unsent:
                return float(max(sent_ms, acknowledged_ms)) / 1000
    return math.inf
