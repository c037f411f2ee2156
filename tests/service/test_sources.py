"""Inputs that fail in ways that no real part here can be made to."""

import errno
import os
import socket

import pytest
from rig import wait_for

from edge_agent.formats.record import Dialect
from edge_agent.transports import packets
from edge_agent.transports.broker import Broker
from edge_agent.transports.endpoints import Input
from edge_agent.transports.mqtt_sink import MqttSink
from edge_agent.transports.mqtt_source import MqttSource
from edge_agent.transports.poller import Poller
from edge_agent.transports.serial_port import SerialSource

ACCEPTED = b"\x20\x03\x00\x00\x00"


@pytest.mark.parametrize(
    ("code", "mend"), [(errno.EACCES, "dialout"), (errno.EPERM, "DeviceAllow")]
)
def test_a_forbidden_port_is_named_with_its_mend(monkeypatch, tmp_path, code, mend):
    def forbidden(*_):  # Root, as in CI, may open anything.
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", forbidden)
        source = SerialSource(Input(Dialect("a"), "serial", str(tmp_path / "tty")), lambda: None)
        problem = wait_for(lambda: source.health.problem, "the failure")
        source.close()

    assert mend in problem


def test_a_bug_in_a_reading_thread_is_raised_and_not_lost(tmp_path):
    class Faulty(SerialSource):
        def _chunks(self):
            raise ZeroDivisionError

    source = Faulty(Input(Dialect("a"), "serial", str(tmp_path / "tty")), lambda: None)
    source.close()

    with pytest.raises(ZeroDivisionError):
        source.take()


class Scripted:
    """A peer that answers each CONNECT with the given bytes."""

    def __init__(self, server):
        server.setblocking(False)
        self.broker, self.poller, self.peers = Broker(*server.getsockname()), Poller(), []
        self._server = server

    def run(self, link, answer, until):
        def turn():
            try:
                self.peers.append(self._server.accept()[0])
            except BlockingIOError:
                pass
            else:
                self.peers[-1].recv(4096)
                self.peers[-1].sendall(answer)
            self.poller.wait(0)
            link.service(0.0)
            return until()

        return wait_for(turn, "the link")


@pytest.fixture
def script():
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = Scripted(server)
        yield script
        for peer in script.peers:
            peer.close()


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (
            ACCEPTED + b"\x90\x04\x00\x01\x00\x87",
            'refuses the subscription, saying "Not authorized"',
        ),
        (ACCEPTED + b"\xe0\x01\x8e", 'hung up, saying "Session taken over"'),
        (ACCEPTED + b"\xe0\x01\xfe", 'hung up, saying "reason 254"'),
        (ACCEPTED + b"\x32\x01\x00", "not valid MQTT"),
        (ACCEPTED + b"\xff" * 9, "not valid MQTT"),
        (b"\x00\x00", "hung up without an answer"),
    ],
)
def test_what_a_broker_says_wrong_becomes_a_problem_and_no_crash(script, answer, problem):
    each = Input(Dialect("mqtt"), "mqtt", "raw/#", broker=script.broker)
    source = MqttSource(each, "test", script.poller, lambda _: True, persistent=False)

    assert problem in script.run(source, answer, lambda: source.health.problem)


def test_a_quota_postpones_a_message_and_does_not_refuse_it(script):
    class Listener:
        heard = ()

        def on_connected(self):
            sink.publish("a", b"1", 1, False, token=7)

        def on_answer(self, token, refusal):
            self.heard += ("answered",)

        def on_lost(self, postponed):
            self.heard += ("postponed" if postponed else "lost",)

    listener = Listener()
    sink = MqttSink(script.broker, "test", script.poller, listener)
    quota_exceeded = bytes([packets.PUBACK << 4, 3, 0, 1, 151])

    assert script.run(sink, ACCEPTED + quota_exceeded, lambda: listener.heard) == ("postponed",)
