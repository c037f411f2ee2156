"""The yardstick: a bare paho relay, which parses each JSON message and publishes it unrepaired."""

import json
import socket
import sys

from paho.mqtt.client import CallbackAPIVersion, Client


def relay(client, _, message):
    client.publish(f"clean/{message.topic}", json.dumps(json.loads(message.payload)), qos=1)


if __name__ == "__main__":
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("raw/#", qos=1)
    client.on_subscribe = lambda *_: print("relay: connected", file=sys.stderr)
    client.on_message = relay
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.loop_forever()
