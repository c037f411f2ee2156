"""A broker that misbehaves to order. It keeps what it takes, and forwards nothing."""

import json
import socket
import threading
from contextlib import suppress

from rig.system import wait_for

CONNECT, PUBLISH, PUBREC, SUBSCRIBE, PINGREQ = 1, 3, 5, 8, 12


def packet(first_byte, body):
    assert len(body) < 128
    return bytes([first_byte, len(body)]) + body


def publish(topic, payload, qos=0, packet_id=1, properties=b""):
    """An MQTT 5 PUBLISH."""
    head = bytes([0, len(topic)]) + topic.encode() + bytes([0, packet_id]) * bool(qos)
    return packet(0x30 | qos << 1, head + bytes([len(properties)]) + properties + payload)


class Mock:
    """Each of `on_connect(is_mqtt_5, has_will)`, `on_publish(topic, payload)` and
    `on_subscribe()` gives a reason code, None for no answer, or "hang up"."""

    def __init__(self, on_publish=None, on_connect=None, on_subscribe=None, sends=b""):
        self.on_publish = on_publish or (lambda topic, payload: 0)
        self.on_connect = on_connect or (lambda is_mqtt_5, has_will: 0)
        self.on_subscribe = on_subscribe or (lambda: 1)
        self.sends = sends  # After each MQTT 5 subscription that it grants.
        self.taken, self.versions = [], []
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def numbers(self):
        """Of the readings that it has taken, each once, in the order that they first came."""
        bodies = [json.loads(p) for topic, p in list(self.taken) if topic.startswith("clean/")]
        return list(dict.fromkeys(body["n"] for body in bodies))

    def wait(self, count):
        wait_for(lambda: len(self.numbers()) >= count, lambda: f"{count}: {self.numbers()}")
        return self.numbers()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                link = self._server.accept()[0]
                threading.Thread(target=self._serve, args=[link], daemon=True).start()

    def _serve(self, link):
        with suppress(IndexError, OSError), link, link.makefile("rb") as file:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            body = _read(file)[1]
            modern = body[6] == 5
            reason = self.on_connect(modern, bool(body[7] & 4))
            if reason is None:
                file.read()
            elif reason != "hang up":
                link.sendall(packet(0x20, bytes([0, reason]) + b"\0" * modern))
            if reason == 0:
                self.versions.append(body[6])
                while (answer := self._answer(*_read(file), modern)) is not None:
                    link.sendall(answer)

    def _answer(self, first_byte, body, modern):
        kind = first_byte >> 4
        if kind == SUBSCRIBE:
            reason = self.on_subscribe()
            granted = packet(0x90, body[:2] + b"\0" * modern + bytes([reason]))
            return granted + self.sends * (modern and reason < 128)
        if kind != PUBLISH:
            return {PINGREQ: packet(0xD0, b""), PUBREC: packet(0x62, body[:2])}.get(kind, b"")
        end = 2 + int.from_bytes(body[:2], "big")
        message = body[2:end].decode(), body[end + 2 + modern :]
        if (reason := self.on_publish(*message)) == "hang up":
            return None
        if reason == 0:
            self.taken.append(message)
        return (
            b"" if reason is None else packet(0x40, body[end : end + 2] + bytes([reason]) * modern)
        )


def _read(file):
    first_byte, size, shift = file.read(1)[0], 0, 0
    while (byte := file.read(1)[0]) >= 128:
        size, shift = size | (byte - 128) << shift, shift + 7
    return first_byte, file.read(size | byte << shift)
