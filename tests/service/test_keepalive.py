"""A link's timers, against a real broker, with the steady clock in the test's hands."""

import pytest
from rig import Rig, wait_for

from edge_agent.transports import clock
from edge_agent.transports.broker import Broker
from edge_agent.transports.link_state import LinkState
from edge_agent.transports.mqtt_sink import MqttSink
from edge_agent.transports.poller import Poller


class Client:
    def __init__(self, port):
        self.now_s, self.answers, self.poller = 1000.0, [], Poller()
        self.sink = MqttSink(Broker("127.0.0.1", port, keepalive=30), "test", self.poller, self)

    def turn(self):
        self.poller.wait(0)
        self.sink.service(self.now_s)
        return True

    def on_connected(self):
        pass

    def on_lost(self, postponed):
        pass

    def on_answer(self, token, refusal):
        self.answers.append((token, refusal))


@pytest.fixture
def connect(tmp_path, monkeypatch):
    with Rig(tmp_path) as rig:

        def connect(*settings):
            link = rig.proxy(rig.broker(*settings))
            client = Client(link.port)
            monkeypatch.setattr(clock, "steady", lambda: client.now_s)
            wait_for(lambda: client.turn() and client.sink.health.is_up, "the connection")
            rig.callback(client.turn)
            rig.callback(link.cut)
            return client, link

        yield connect


def test_an_idle_link_sleeps_for_a_keepalive_pings_and_gives_up_after_another(connect):
    client, link = connect()
    link.silence()
    assert client.sink.deadline_s == 1030

    client.now_s = 1030
    client.turn()
    wait_for(lambda: link.swallowed == 2, "the ping")
    assert (client.sink.deadline_s, client.sink.health.problem) == (1060, None)

    client.now_s = 1060
    client.turn()
    assert client.sink.health.problem == "the link went silent"


def test_the_ping_is_due_a_keepalive_after_the_last_message_and_no_later(connect):
    client, _ = connect()
    client.now_s = 1001
    client.sink.publish("a", b"1", 1, False, 7)
    wait_for(lambda: client.turn() and client.answers == [(7, None)], "the acknowledgement")

    client.now_s = client.sink.deadline_s
    client.turn()

    assert client.sink.deadline_s == 1031


def test_a_brokers_own_keepalive_and_window_are_obeyed(connect):
    client, _ = connect("max_keepalive 10", "max_inflight_messages 3")

    while client.sink.has_room:
        client.sink.publish("a", b"1", 1, False)

    assert (client.sink.deadline_s, client.sink.unanswered) == (1010, 3)


def test_a_broker_that_talks_but_acknowledges_nothing_is_tried_afresh(connect):
    client, link = connect()
    link.silence()
    client.sink.publish("a", b"1", 1, False, 7)

    while client.sink.health.is_up:
        client.now_s = client.sink._heard_s = client.now_s + 10
        client.turn()

    assert (client.sink.health.problem, client.now_s) == ("the broker acknowledges nothing", 1130)


def test_packet_ids_wrap_around(connect):
    client, _ = connect()
    client.sink._packet_id = 65_533

    for token in range(5):
        client.sink.publish("a", b"1", 1, False, token)

    wait_for(lambda: client.turn() and len(client.answers) == 5, "the acknowledgements")
    assert client.answers == [(token, None) for token in range(5)]


def test_retries_back_off_to_their_limit_and_the_cause_is_logged_once(caplog):
    health = LinkState("broker", 15)

    waits = [health.down("refused") for _ in range(9)]

    assert waits == [0.25, 0.5, 1, 2, 4, 8, 15, 15, 15]
    assert caplog.messages == ["broker: refused; retrying"]
