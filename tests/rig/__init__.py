"""Real parts for testing the daemon from outside, all on loopback or in one folder.

with Rig(folder) as rig:
    broker, port = rig.broker(), rig.port()
    out = rig.subscriber(broker)
    daemon = rig.daemon("--from", port.path, "--to", f"{broker.url}/clean").connected(2)
    port.write("temp:20.5")
    assert out.wait(1)[0]["temp"] == 20.5
"""

from rig.certificates import Authority
from rig.daemon import Daemon, edge_agent
from rig.mosquitto import Mosquitto
from rig.port import Port
from rig.proxy import Proxy
from rig.readings import numbers, once, readings, stored
from rig.rig import Rig
from rig.subscriber import Subscriber
from rig.system import program, wait_for

__all__ = [
    "Authority",
    "Daemon",
    "Mosquitto",
    "Port",
    "Proxy",
    "Rig",
    "Subscriber",
    "edge_agent",
    "numbers",
    "once",
    "program",
    "readings",
    "stored",
    "wait_for",
]
