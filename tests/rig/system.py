"""What every part of the rig needs of the machine: patience, programs and ports."""

import os
import shutil
import socket
import time

PATIENCE_S = 30  # Only a failing test waits this long.


def wait_for(condition, what="a condition", seconds=PATIENCE_S):
    """The condition's first true value. `what` may be a function, to describe the failure late."""
    until_s = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > until_s:
            raise AssertionError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(0.005)
    return value


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    assert path, f"{name} is not installed; `make test` installs it, or says how"
    return path


def reserve_port():
    """A bound socket that never listens. A server can still take its port, but while that server
    is away connections are refused, and the kernel gives the port to nobody else."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def is_listening(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0
