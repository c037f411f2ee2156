"""Opens an MQTT session with paho: name lookup, TCP, TLS, login and subscription. It all blocks."""

import select
import socket
import ssl
from dataclasses import dataclass
from typing import Any, cast

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_agent.transports import clock
from edge_agent.transports.broker import Broker
from edge_agent.transports.link_state import Interrupted, network_problem

CONNECT_S = 7  # For TCP, and again for the broker's answer.
SESSION_S = 7 * 24 * 3600  # How long the broker keeps what arrives while the agent is away.
# Mosquitto would send 20 at a time, queue 1,000 more, and drop the rest of a burst.
RECEIVE_MAXIMUM = 65_535

_LOGIN = "check username and password_file"
_REFUSALS = {134: _LOGIN, 135: f"{_LOGIN}, and the broker's access list"}
UNSUPPORTED_PROTOCOL = 132
CERTIFICATE_DATES = (9, 10)  # OpenSSL's codes for "not yet valid" and "expired".


@dataclass(frozen=True, slots=True)
class Request:
    broker: Broker
    client_id: str
    persistent: bool = False  # The broker is to keep the session between connections.
    topics: str | None = None  # A filter to subscribe to.
    will: tuple[str, bytes] | None = None


@dataclass(frozen=True, slots=True)
class Session:
    """The broker has accepted it. What follows its acceptance is still unread in `sock`."""

    sock: socket.socket
    modern: bool  # MQTT 5, and not 3.1.1.
    resumed: bool
    properties: Properties | None
    client: Client  # Kept because it closes the socket when it is collected.

    def limit(self, name: str, default: int) -> int:
        """One of the limits that an MQTT 5 broker may state."""
        return int(getattr(self.properties, name, default))


def open_session(request: Request) -> Session:
    """In MQTT 5, or in 3.1.1 with a broker that refuses that or just hangs up on it."""
    try:
        session = _attempt(request, modern=True) or _attempt(request, modern=False)
    except (OSError, ValueError) as error:
        raise Interrupted(_problem(error)) from None
    if session is None:
        need = "a client certificate (cert_file)" if request.broker.tls else "TLS (mqtts://)"
        raise Interrupted(f"the broker hung up without an answer; it may want {need}")
    return session


def _attempt(request: Request, *, modern: bool) -> Session | None:
    client, answers = _connect(request, modern), []
    client.on_connect = lambda _, __, *answer: answers.append(answer)
    until_s = clock.steady() + CONNECT_S
    while not answers and (sock := cast(socket.socket | None, client.socket())):
        if clock.steady() > until_s:
            raise Interrupted("it accepts connections but does not answer; is it an MQTT broker?")
        if client.want_write():
            client.loop_write()
        elif select.select([sock], [], [], max(0.0, until_s - clock.steady()))[0]:
            try:
                client.loop_read()
            except Exception as error:  # paho raises all sorts on bytes that are not MQTT.
                raise Interrupted(f"its answer is not valid MQTT ({error!r})") from None
    if not answers or answers[0][1].value == UNSUPPORTED_PROTOCOL:
        return None
    flags, reason, properties = answers[0]
    if reason.is_failure:
        advice = _REFUSALS.get(reason.value, "see the broker's log")
        raise Interrupted(f'the broker says "{reason}"; {advice}')
    assert sock
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if request.topics:
        _subscribe(client, request.topics, modern)
    return Session(sock, modern, flags.session_present, properties, client)


def _connect(request: Request, modern: bool) -> Client:
    broker = request.broker
    client = Client(
        CallbackAPIVersion.VERSION2,
        request.client_id,
        clean_session=None if modern else not request.persistent,
        protocol=MQTTv5 if modern else MQTTv311,
        reconnect_on_failure=False,
    )
    client.connect_timeout = CONNECT_S
    if broker.username:
        client.username_pw_set(broker.username, broker.password)
    if broker.tls:
        client.tls_set_context(_tls_context(broker))
    if request.will:
        client.will_set(*request.will, qos=1, retain=True)
    options: dict[str, Any] = {}
    if modern:
        properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_S if request.persistent else 0
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        options = {"clean_start": not request.persistent, "properties": properties}
    client.connect(broker.host, broker.port, broker.keepalive, **options)
    return client


def _subscribe(client: Client, topics: str, modern: bool) -> None:
    if modern:
        when_new = SubscribeOptions.RETAIN_SEND_IF_NEW_SUB
        options = SubscribeOptions(1, retainAsPublished=True, retainHandling=when_new)
        client.subscribe(topics, options=options)
    else:
        client.subscribe(topics, 1)
    client.loop_write()
    if client.socket() is None or client.want_write():
        raise Interrupted("the connection was lost")


def _tls_context(broker: Broker) -> ssl.SSLContext:
    """Verifies the broker's certificate and name, against `ca_file` or the system's authorities."""
    context = ssl.create_default_context(cafile=broker.ca_file)
    # Python 3.13 would refuse the homemade authorities that most Mosquitto guides produce.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if broker.cert_file:
        # An empty password makes an encrypted key an error, where OpenSSL would ask for one.
        context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    return context


def _problem(error: OSError | ValueError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        dated = error.verify_code in CERTIFICATE_DATES
        advice = "check this machine's clock" if dated else "check ca_file and the host name"
        return f"its certificate is not trusted ({error.verify_message}); {advice}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or error}); check the port, cert_file and key_file"
    return network_problem(error, "the broker") if isinstance(error, OSError) else str(error)


def reason_text(packet_type: int, code: int) -> str:
    try:
        return str(ReasonCode(packet_type, identifier=code))
    except (KeyError, ValueError, AssertionError):
        return f"reason {code}"
