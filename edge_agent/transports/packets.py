"""The MQTT packets that carry messages, as bytes (MQTT 5.0, sections 2.1, 3.3 and 3.4).

paho opens each session, but spends more on one message than the whole repair does: it builds
several objects and makes several system calls for each. So messages are framed here, many to a
read or write. `modern` means MQTT 5, where 3.1.1's layout gains a block of properties.
"""

from typing import NamedTuple

# The high four bits of a packet's first byte.
PUBLISH, PUBACK, SUBACK, DISCONNECT = 3, 4, 9, 14
PING = b"\xc0\x00"
GOODBYE = b"\xe0\x00"
LARGEST_ID = 65_535
FIRST_FAILURE = 128  # Of the reason codes.


class Malformed(Exception):
    pass


class Publish(NamedTuple):
    topic: bytes
    payload: bytes
    retain: bool
    packet_id: int  # 0 at QoS 0.


class Framer:
    r"""Cuts a byte stream into packets, each as its first byte and its body.

    A longer body than `most_bytes` comes out cut to one byte more, so that its reader can tell.

    >>> framer = Framer(100)
    >>> framer.feed(b"\x40\x02\x00"), framer.feed(b"\x07\xd0\x00")
    ([], [(64, b'\x00\x07'), (208, b'')])
    """

    def __init__(self, most_bytes: int) -> None:
        self._kept_bytes = most_bytes + 1
        self._unfinished: list[bytes] = []
        self._missing = 0  # Bytes to come before `_unfinished` is worth another look.
        self._skipping = 0

    def feed(self, chunk: bytes) -> list[tuple[int, bytes]]:
        if self._skipping:
            chunk, self._skipping = chunk[self._skipping :], max(0, self._skipping - len(chunk))
        if self._unfinished:
            self._unfinished.append(chunk)
            self._missing -= len(chunk)
            if self._missing > 0:
                return []
            chunk = b"".join(self._unfinished)
            self._unfinished.clear()
        packets: list[tuple[int, bytes]] = []
        at = 0
        while at < len(chunk):
            try:
                size, start = _read_length(chunk, at + 1)
            except IndexError:
                size, start = 0, len(chunk) + 1
            end = start + min(size, self._kept_bytes)
            if end > len(chunk):
                self._unfinished, self._missing = [chunk[at:]], end - len(chunk)
                return packets
            packets.append((chunk[at], chunk[start:end]))
            at = start + size
        self._skipping += at - len(chunk)
        return packets


def parse_publish(first_byte: int, body: bytes, modern: bool) -> Publish:
    qos = first_byte >> 1 & 3
    if qos > 1:
        raise Malformed("a message above the QoS that was asked for")
    try:
        topic_end = at = 2 + (body[0] << 8 | body[1])
        packet_id = 0
        if qos:
            packet_id, at = body[at] << 8 | body[at + 1], at + 2
        if modern:
            properties_bytes, at = _read_length(body, at)
            at += properties_bytes
    except IndexError:
        raise Malformed("a message that ends within its header") from None
    return Publish(body[2:topic_end], body[at:], bool(first_byte & 1), packet_id)


def publish(topic: bytes, payload: bytes, retain: bool, packet_id: int, modern: bool) -> bytes:
    r"""At QoS 1, or at QoS 0 if `packet_id` is 0.

    >>> publish(b"t", b"20", False, 7, True)
    b'2\x08\x00\x01t\x00\x07\x0020'
    """
    head = len(topic).to_bytes(2, "big") + topic
    if packet_id:
        head += packet_id.to_bytes(2, "big")
    if modern:
        head += b"\0"
    first_byte = PUBLISH << 4 | (2 if packet_id else 0) | retain
    return b"%c%b%b%b" % (first_byte, _length(len(head) + len(payload)), head, payload)


def puback(packet_id: int) -> bytes:
    return b"\x40\x02" + packet_id.to_bytes(2, "big")


def parse_puback(body: bytes) -> tuple[int, int]:
    """The packet id, and the reason code, which may be left out when it is 0."""
    if len(body) < 2:
        raise Malformed("an acknowledgement with no packet id")
    return body[0] << 8 | body[1], body[2] if len(body) > 2 else 0


def _length(number: int) -> bytes:
    """Seven bits to a byte, lowest first. The eighth says that more follow."""
    if number < 128:
        return b"%c" % number
    return b"%c" % (number & 127 | 128) + _length(number >> 7)


def _read_length(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte, at = data[at], at + 1
        number |= (byte & 127) << shift
        if byte < 128:
            return number, at
    raise Malformed("a length of more than four bytes")
