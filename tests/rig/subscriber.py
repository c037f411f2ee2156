"""An MQTT client that keeps all it hears, and can publish too."""

import json
import secrets
import socket
import threading

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5

from rig.system import PATIENCE_S, wait_for


class Subscriber:
    """Under 3.1.1 its session is persistent, so it misses nothing when the broker restarts."""

    def __init__(self, port, topics, modern=False):
        self.messages = []  # paho's, with `topic`, `payload`, `retain` and `timestamp`.
        self._parsed = []
        subscribed = threading.Event()
        options = {"protocol": MQTTv5} if modern else {"clean_session": False}
        client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(8), **options)
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_socket_open = lambda _, __, sock: sock.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )
        client.reconnect_delay_set(0.05, 0.05)
        client.connect("127.0.0.1", port)
        client.subscribe(topics, 1)
        client.loop_start()
        self._client = client
        assert subscribed.wait(PATIENCE_S), "the broker did not confirm the subscription"

    def publish(self, topic, *payloads, retain=False, qos=1, wait=True, properties=None):
        """A dict goes as JSON. With `wait`, returns once the broker has them all."""
        for payload in payloads:
            data = json.dumps(payload) if isinstance(payload, dict) else payload
            sent = self._client.publish(topic, data, qos, retain, properties)
        if wait:
            wait_for(sent.is_published, "the broker's acknowledgement")

    def bodies(self):
        """Each payload as JSON, or as bytes if it is none."""
        for message in self.messages[len(self._parsed) :]:
            try:
                self._parsed.append(json.loads(message.payload))
            except ValueError:
                self._parsed.append(message.payload)
        return list(self._parsed)

    def wait(self, count):
        """All the bodies, once there are at least `count`."""
        wait_for(
            lambda: len(self.messages) >= count,
            lambda: f"{count} messages; {len(self.messages)} came",
        )
        return self.bodies()

    def until(self, **expected):
        """All the bodies, once one of them has these values."""
        wait_for(
            lambda: any(_has(body, expected) for body in reversed(self.bodies())),
            lambda: f"{expected}; the last of {len(self.messages)} was {self.bodies()[-1:]}",
        )
        return self.bodies()

    def latest(self, **expected):
        """The newest body, once it has these values."""
        return wait_for(
            lambda: next((body for body in self.bodies()[-1:] if _has(body, expected)), None),
            lambda: f"{expected}; the newest is {self.bodies()[-1:]}",
        )

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


def _has(body, expected):
    return isinstance(body, dict) and all(body.get(key) == expected[key] for key in expected)
