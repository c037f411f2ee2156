"""A TCP link that can fail in the ways that a mobile one does."""

import select
import socket
import threading
import time
from contextlib import suppress

from rig.system import reserve_port

# A CONNECT packet names its protocol, then the version.
_MQTT_5 = b"\x00\x04MQTT\x05"
_UNACCEPTABLE_VERSION = b"\x20\x02\x00\x01"


class Proxy:
    """Set `old_broker` to "refuses" or "hangs up" to treat MQTT 5 as older brokers do."""

    def __init__(self, target_port):
        self.old_broker = None
        self.bytes_per_s = None  # Towards the broker.
        self.swallowed = 0  # Bytes from clients that went nowhere.
        self._target_port = target_port
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._listener = None
        self._clients, self._silent = [], set()
        self._is_silent = False

    def mend(self):
        """Carry new connections again. Those that went silent stay so."""
        self._is_silent = False
        if not self._listener:
            self._listener = socket.create_server(("127.0.0.1", self.port))
            # So that a slow link holds up its sender, as a real one does.
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        return self

    def silence(self):
        """Carry nothing in either direction, not even a hang-up."""
        self._is_silent = True
        self._silent.update(self._clients)

    def cut(self):
        """Close every connection, and refuse new ones."""
        listener, self._listener = self._listener, None
        for sock in filter(None, [listener, *self._clients]):
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._holder.close()

    def _accept(self, listener):
        with listener, suppress(OSError):
            while True:
                client, _ = listener.accept()
                self._clients.append(client)
                if self._is_silent:
                    self._silent.add(client)
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        address = ("127.0.0.1", self._target_port)
        with client, suppress(OSError), socket.create_connection(address) as server:
            other = {client: server, server: client}
            for sock in other:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for sock in select.select(list(other), [], [])[0]:
                    data = sock.recv(65536)
                    if client in self._silent:
                        self.swallowed += len(data) * (sock is client)
                        self._swallow(client)
                        return
                    if self.old_broker and _MQTT_5 in data[:12]:
                        if self.old_broker == "refuses":
                            client.sendall(_UNACCEPTABLE_VERSION)
                        return
                    if not data:
                        return
                    other[sock].sendall(data)
                    if self.bytes_per_s and sock is client:
                        time.sleep(len(data) / self.bytes_per_s)

    def _swallow(self, client):
        while data := client.recv(65536):
            self.swallowed += len(data)
