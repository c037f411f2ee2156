"""The service in the guest, as its owner sees it: a config, a journal and a broker."""

import json

from rig import numbers, once, readings
from system.guest import ADAPTER, wait_for

CONFIG, STATE = "/etc/edge-agent/config.toml", "/var/lib/edge-agent"
DROP_IN = "/etc/systemd/system/edge-agent.service.d/override.conf"
# The session outlives each call, and the broker keeps what comes for it meanwhile.
COLLECT = "mosquitto_sub -c -i test -q 1 -t 'clean/#' -W 2"
# The agent locks its outbox, hence the copy.
COUNT_STORED = f"""rm -f /tmp/outbox*; cp {STATE}/outbox.sqlite* /tmp; python3 -c '
import sqlite3
print(*sqlite3.connect("/tmp/outbox.sqlite").execute("SELECT count(*) FROM outbox").fetchone())'"""


class Service:
    def __init__(self, guest):
        self.guest = guest
        self._sent, self._heard = 0, []
        guest.write("/etc/mosquitto/conf.d/test.conf", "max_queued_messages 100000\n")
        guest.sh(f"systemctl restart mosquitto; {COLLECT} -E")

    def configure(self, top="", output="", tables=""):
        serial = f'[[input]]\nfrom = "{ADAPTER}"\nname = "usb"'
        to = '[output]\nto = "mqtt://localhost/clean"'
        self.guest.write(CONFIG, "\n".join([top, serial, to, output, tables]))

    def override(self, *settings):
        self.guest.write(DROP_IN, "\n".join(["[Service]", *settings]))
        self.guest.sh("systemctl daemon-reload")

    def show(self, name):
        return self.guest.sh(f"systemctl show --value -p {name} edge-agent")

    @property
    def log(self):
        """Of the process that runs now."""
        invocation = "$(systemctl show --value -p InvocationID edge-agent)"
        return self.guest.sh(f"journalctl -o cat _SYSTEMD_INVOCATION_ID={invocation}")

    def logged(self, text, times=1):
        wait_for(lambda: self.log.count(text) >= times, f"{text!r} in the journal")

    def reads_adapter(self, times=1):
        self.logged(" baud): connected", times)

    def restart(self):
        self.guest.sh("systemctl restart edge-agent")
        self.reads_adapter()

    def send(self, count, **extra):
        """Write numbered readings to the adapter, and return their numbers."""
        bodies = readings(self._sent, self._sent + count, **extra)
        self._sent += count
        self.guest.send(bodies)
        return numbers(bodies)

    def heard(self, wanted):
        """The bodies with these numbers, once the last has come."""

        def collect():
            lines = self.guest.run(COLLECT)[1].splitlines()
            self._heard += [json.loads(line) for line in lines if line.startswith("{")]
            return wanted[-1] in numbers(self._heard)

        wait_for(collect, f"reading {wanted[-1]}")
        return [body for body in once(self._heard) if body["n"] in wanted]

    def delivers(self):
        sent = self.send(20)
        return numbers(self.heard(sent)) == sent

    def store(self, count):
        """Stop the broker, and send readings until the outbox's file holds them."""
        self.guest.sh("systemctl stop mosquitto")
        sent = self.send(count)
        wait_for(lambda: self.guest.run(COUNT_STORED) == (0, f"{count}\n"), "the outbox")
        return sent
