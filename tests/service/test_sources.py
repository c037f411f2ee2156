"""Inputs that fail in ways that no real part here can be made to."""

import errno
import os

import pytest
from rig import wait_for

from edge_agent.formats.record import Dialect
from edge_agent.transports.broker import Broker
from edge_agent.transports.endpoints import Input
from edge_agent.transports.mqtt_source import MqttSource
from edge_agent.transports.poller import Poller
from edge_agent.transports.serial_port import SerialSource
from edge_agent.transports.session import Request


@pytest.mark.parametrize(
    ("code", "mend"), [(errno.EACCES, "dialout"), (errno.EPERM, "DeviceAllow")]
)
def test_a_forbidden_port_is_named_with_its_mend(monkeypatch, tmp_path, code, mend):
    def forbidden(*_):  # Root, as in CI, may open anything.
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", forbidden)
        source = SerialSource(Input(Dialect("a"), "serial", str(tmp_path / "tty")), lambda: None)
        problem = wait_for(lambda: source.link.problem, "the failure")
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


@pytest.mark.parametrize(
    ("sent", "problem"),
    [
        (b"\xe0\x01\x8e", 'hung up, saying "Session taken over"'),
        (b"\xe0\x01\xfe", "not valid MQTT"),
        (b"\x32\x01\x00", "not valid MQTT"),
        (b"\xff" * 9, "not valid MQTT"),
    ],
)
def test_what_a_broker_says_wrong_becomes_a_problem_and_no_crash(rig, sent, problem):
    broker, poller = Broker("127.0.0.1", rig.mock(sends=sent).port), Poller()
    each = Input(Dialect("mqtt"), "mqtt", "raw/#", broker=broker)
    source = MqttSource(each, Request(broker, "test"), poller, lambda *_: True)

    def turn():
        poller.wait(0)
        source.service(0.0)
        return source.link.problem

    assert problem in wait_for(turn, "the problem")
