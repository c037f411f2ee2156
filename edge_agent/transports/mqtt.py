"""A connection to a broker that mends itself, driven from the agent's own thread.

Each attempt gets a new paho client, so paho never holds a queue of its own. Only the blocking
part of an attempt (name lookup, TCP and TLS) runs on another thread.
"""

import math
import socket
import ssl
import threading
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge_agent.transports import clock
from edge_agent.transports.endpoints import Broker
from edge_agent.transports.health import Health, network_problem
from edge_agent.transports.poller import Poller

CONNECT_S = 10  # For TCP, and again for the broker's answer.
LONGEST_RETRY_S = 15  # So that attempts start at most 30 s apart, even when each times out.
READS = 32  # Rounds of reading at a time, so that one busy connection cannot starve another.

_LOGIN = "check username and password_file"
_REFUSALS = {134: _LOGIN, 135: f"{_LOGIN}, and the broker's access list"}
UNSUPPORTED_PROTOCOL = 132
CERTIFICATE_DATES = (9, 10)  # OpenSSL's codes for "not yet valid" and "expired".


class Link:
    """Speaks MQTT 5, and 3.1.1 to a broker that will not. A subclass fills in the hooks."""

    def __init__(self, broker: Broker, client_id: str, name: str, poller: Poller) -> None:
        self.health = Health(name, LONGEST_RETRY_S)
        self.deadline_s = 0.0
        self._broker = broker
        self._client_id = client_id
        self._poller = poller
        self._client: Client | None = None
        self._fd = -1
        self._dialled: Client | Exception | None = None  # The one thing that two threads share.
        self._modern = True
        self._problem: str | None = None
        self._packets = 0  # Counted by the subclass, to tell when reading has run dry.
        self._blocked = False
        self._keepalive_s = broker.keepalive

    def _prepare(self, client: Client) -> dict[str, Any]:
        """Set a new client up, and return further arguments for its `connect`."""
        return {}

    def _connected(self, client: Client, resumed: bool, properties: Properties | None) -> None:
        pass

    def _lost(self) -> None:
        pass

    @property
    def _resumes(self) -> bool:
        """Whether the broker is to keep the session between connections."""
        return False

    def service(self, now_s: float) -> None:
        if self._dialled is not None:
            self._adopt(now_s)
        client = self._client
        if now_s >= self.deadline_s:
            if client is None:
                self.deadline_s = math.inf
                threading.Thread(target=self._dial, name=self.health.name, daemon=True).start()
            elif not self.health.is_up:
                self._drop("it accepts connections but does not answer; is it an MQTT broker?")
            else:
                client.loop_misc()
                self.deadline_s = now_s + self._keepalive_s / 2
        if client and client is self._client:
            if client.want_write() or self._blocked:
                self._write(client)
            if client.socket() is None:
                self._drop(self._problem)

    def close(self) -> Any:
        client, self._client = self._client, None
        if client:
            self._poller.forget(self._fd)
            client.disconnect()
            client.loop_write()
            if sock := client.socket():
                sock.close()
        self.health.is_up, self.deadline_s = False, math.inf

    def _dial(self) -> None:
        broker = self._broker
        try:
            client = Client(
                CallbackAPIVersion.VERSION2,
                self._client_id,
                clean_session=None if self._modern else not self._resumes,
                protocol=MQTTv5 if self._modern else MQTTv311,
                reconnect_on_failure=False,
            )
            client.connect_timeout = CONNECT_S
            client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
            # With this hook set, paho leaves the writing to `service`, which does it in batches.
            client.on_socket_register_write = lambda *_: None
            if broker.username:
                client.username_pw_set(broker.username, broker.password)
            if broker.tls:
                client.tls_set_context(tls_context(broker))
            client.connect(broker.host, broker.port, broker.keepalive, **self._prepare(client))
            _set_option(client, socket.TCP_NODELAY, 1)
            self._dialled = client
        except (OSError, ValueError) as error:
            self._dialled = error
        self._poller.wake()

    def _adopt(self, now_s: float) -> None:
        dialled, self._dialled = self._dialled, None
        if isinstance(dialled, Client) and (sock := dialled.socket()):
            self._client, self._fd, self._problem, self._blocked = (
                dialled,
                sock.fileno(),
                None,
                False,
            )
            self._poller.watch(self._fd, self._read)
            self.deadline_s = now_s + CONNECT_S
        else:
            self._modern = True
            self.deadline_s = now_s + self.health.down(_problem(dialled))

    def _read(self) -> None:
        client, rounds = self._client, 0
        assert client
        while sock := client.socket():
            before, rounds = self._packets, rounds + 1
            try:
                client.loop_read()
            except Exception as error:  # paho raises all sorts on bytes that are not MQTT.
                self._problem = f"the broker sent something that is not valid MQTT ({error!r})"
                break
            # TLS may have decrypted more than was asked for, and poll() cannot see that.
            pending = isinstance(sock, ssl.SSLSocket) and client.socket() and sock.pending()
            if not pending and (self._packets == before or rounds >= READS or self._is_full()):
                return
        self._drop(self._problem)

    def _is_full(self) -> bool:
        """Whether another read would be in vain, or would take too much memory."""
        return False

    def _write(self, client: Client) -> None:
        # paho makes a system call for each packet. Corked, they leave as one segment.
        cork = getattr(socket, "TCP_CORK", None)
        if cork:
            _set_option(client, cork, 1)
        client.loop_write()
        if cork:
            _set_option(client, cork, 0)
        if client.socket() and client.want_write() != self._blocked:
            self._blocked = not self._blocked
            self._poller.watch(self._fd, self._read, writing=self._blocked)

    def _drop(self, problem: str | None) -> None:
        client, self._client = self._client, None
        self._poller.forget(self._fd)
        if client and (sock := client.socket()):
            sock.close()
        was_up = self.health.is_up
        # An old broker refuses MQTT 5, or just hangs up on it.
        if self._modern and not was_up and problem is None:
            self._modern, self.deadline_s = False, 0.0
            return
        if problem is None:
            problem = "the connection was lost" if was_up else _hung_up(self._broker)
        self._modern = True
        self.deadline_s = clock.steady() + self.health.down(problem)
        if was_up:
            self._lost()

    def _on_connect(
        self,
        client: Client,
        _: object,
        flags: ConnectFlags,
        reason: ReasonCode,
        properties: Properties | None,
    ) -> None:
        if reason.is_failure:
            if reason.value != UNSUPPORTED_PROTOCOL:
                advice = _REFUSALS.get(reason.value, "see the broker's log")
                self._problem = f'the broker says "{reason}"; {advice}'
            return
        self.health.up()
        self._keepalive_s = getattr(properties, "ServerKeepAlive", 0) or self._broker.keepalive
        self.deadline_s = clock.steady() + self._keepalive_s / 2
        self._connected(client, flags.session_present, properties)

    def _on_disconnect(
        self, _: Client, __: object, flags: DisconnectFlags, reason: ReasonCode, ___: object
    ) -> None:
        if self.health.is_up and reason == "Keep alive timeout":
            self._problem = "the link went silent"
        elif self.health.is_up and flags.is_disconnect_packet_from_server:
            self._problem = f'the broker hung up, saying "{reason}"'


def tls_context(broker: Broker) -> ssl.SSLContext:
    """Verifies the broker's certificate and name, against `ca_file` or the system's authorities."""
    context = ssl.create_default_context(cafile=broker.ca_file)
    # Python 3.13 would refuse the homemade authorities that most Mosquitto guides produce.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if broker.cert_file:
        # An empty password makes an encrypted key an error, where OpenSSL would ask for one.
        context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    return context


def _set_option(client: Client, option: int, value: int) -> None:
    sock = client.socket()
    if isinstance(sock, socket.socket):
        sock.setsockopt(socket.IPPROTO_TCP, option, value)


def _hung_up(broker: Broker) -> str:
    need = "a client certificate (cert_file)" if broker.tls else "TLS (mqtts://)"
    return f"the broker hung up without an answer; it may want {need}"


def _problem(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        dated = error.verify_code in CERTIFICATE_DATES
        advice = "check this machine's clock" if dated else "check ca_file and the host name"
        return f"its certificate is not trusted ({error.verify_message}); {advice}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or error}); check the port, cert_file and key_file"
    return network_problem(error, "the broker") if isinstance(error, OSError) else str(error)
