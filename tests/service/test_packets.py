"""The framing of MQTT, whole and in pieces, with paho as the oracle."""

import random
import socket

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5, MQTTv311
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edge_agent.transports import packets
from edge_agent.transports.packets import Framer, Malformed, Publish

# On both sides of where the length grows by a byte.
SIZES = [0, 1, *range(118, 130), *range(16_374, 16_386)]


def sent_by_paho(modern, qos, messages, properties=None):
    """The bytes that follow its CONNECT."""
    client = Client(CallbackAPIVersion.VERSION2, "oracle", protocol=MQTTv5 if modern else MQTTv311)
    client.max_inflight_messages = 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        client.connect(*server.getsockname())
        with server.accept()[0] as peer:
            peer.recv(4096)
            wire = b""
            for topic, payload, retain in messages:
                client.publish(topic, payload, qos, retain, properties)
                wire += peer.recv(65536)
            client.disconnect()
            while chunk := peer.recv(65536):
                wire += chunk
    return wire.removesuffix(packets.GOODBYE)


@pytest.mark.parametrize("modern", [False, True])
@pytest.mark.parametrize("qos", [0, 1])
def test_a_message_is_written_and_read_as_paho_writes_it(modern, qos):
    messages = [("k\u00fcche", b"x" * size, size % 2 == 0) for size in SIZES]
    expected = [
        Publish(topic.encode(), payload, retain, qos * number)
        for number, (topic, payload, retain) in enumerate(messages, 1)
    ]

    wire = sent_by_paho(modern, qos, messages)

    assert b"".join(packets.publish(*each, modern) for each in expected) == wire
    assert [packets.parse_publish(*p, modern) for p in Framer(20_000).feed(wire)] == expected


def test_a_messages_properties_are_no_part_of_its_payload():
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty, properties.MessageExpiryInterval = ("note", "x" * 300), 60

    [packet] = Framer(1000).feed(sent_by_paho(True, 1, [("t", b"20.5", False)], properties))

    assert packets.parse_publish(*packet, True) == Publish(b"t", b"20.5", False, 1)


@pytest.mark.parametrize("most_piece", [1, 2, 7, 300, 10**6])
def test_packets_are_the_same_however_they_are_cut_and_long_ones_are_capped(most_piece):
    chance = random.Random(most_piece)
    payloads = [chance.randbytes(chance.choice([0, 5, 196, 197, 198, 199, 900])) for _ in range(80)]
    wire = b"".join(
        packets.publish(b"t", each, False, 0, False) + packets.PING for each in payloads
    )
    framer, found, at = Framer(200), [], 0

    while at < len(wire):
        size = chance.randint(1, most_piece)
        found += framer.feed(wire[at : at + size])
        at += size

    assert found[0::2] == [(0x30, (b"\0\1t" + each)[:201]) for each in payloads]
    assert found[1::2] == [(0xC0, b"")] * 80


def test_an_acknowledgement_may_leave_out_its_reason():
    assert packets.parse_puback(packets.puback(258)[2:]) == (258, 0)
    assert packets.parse_puback(b"\x01\x02\x87\x00") == (258, 135)


def test_rubbish_is_malformed_and_never_another_error():
    chance, refused = random.Random(1), 0
    for _ in range(3000):
        rubbish = bytes(chance.choices([0, 1, 2, 3, 0x30, 0x32, 0x34, 0x80, 0xFF], k=20))
        try:
            for first_byte, body in Framer(10).feed(rubbish):
                packets.parse_publish(first_byte, body, chance.random() < 0.5)
                packets.parse_puback(body)
        except Malformed:
            refused += 1

    assert 100 < refused < 3000
