"""Passwords, TLS and client certificates, against a broker that demands them."""

import pytest
from rig import edge_agent, numbers, readings

SECRET = "correct-horse-battery"


def passes_readings(rig, daemon, broker, count=50):
    out = rig.subscriber(broker)
    daemon.connected(2)
    out.publish("raw/a", *readings(0, count, padding="x" * 1000))
    return numbers(out.wait(count)) == list(range(count))


def test_passwords_come_from_a_file_or_the_environment_and_are_never_shown(rig, configure):
    broker = rig.broker(users={"pi": SECRET})
    (rig.folder / "password").write_text(f"{SECRET}\n")
    reading = {"username": "pi", "password_env": "WORD"}
    login = {"username": "pi", "password_file": "password"}
    config = configure(
        f"{broker.url}/raw/#", broker.url, top='record = "capture"', reading=reading, **login
    )
    everything = rig.subscriber(broker, "#")
    daemon = rig.daemon("-c", config, env={"WORD": SECRET})

    assert passes_readings(rig, daemon, broker)
    daemon.stop()
    check = edge_agent("check", "-c", config, env={"WORD": SECRET})
    assert "as pi" in check.stdout
    written = [path.read_text() for path in (rig.folder / "capture", *rig.state_dir.iterdir())]
    assert SECRET not in f"{daemon.log} {check} {written} {everything.bodies()}"


def test_a_wrong_password_is_named_and_a_reload_picks_up_the_right_one(rig, agent, port):
    broker = rig.broker(users={"pi": SECRET})
    out, file = rig.subscriber(broker), rig.folder / "password"
    file.write_text("wrong-horse")
    daemon = agent(port.path, broker.url, username="pi", password_file=file)
    daemon.logged("check username and password_file").connected(1)
    port.write(*readings(0, 20))

    file.write_text(SECRET)
    daemon.reload()

    assert numbers(out.wait(20)) == list(range(20))
    assert "horse" not in daemon.log


def test_a_secret_may_be_a_systemd_credential(rig, configure, port):
    broker = rig.broker(users={"pi": SECRET})
    (credentials := rig.folder / "credentials").mkdir()
    (credentials / "mqtt").write_text(SECRET)
    config = configure(port.path, broker.url, username="pi", password_file="mqtt")
    out = rig.subscriber(broker)
    rig.daemon("-c", config, env={"CREDENTIALS_DIRECTORY": credentials}).connected(2)

    port.write(*readings(0, 1))

    assert numbers(out.wait(1)) == [0]


def test_tls_with_a_client_certificate_carries_both_directions(rig, agent):
    authority = rig.authority()
    broker = rig.broker(*authority.listener(), "require_certificate true")
    certificate, key = authority.issue("van")
    tls = {"ca_file": authority.certificate, "cert_file": certificate, "key_file": key}

    daemon = agent(f"{broker.url}/raw/#", broker.url, reading=tls, **tls)

    assert passes_readings(rig, daemon, broker, 1000)


def test_a_large_message_crosses_tls_whole(rig, agent):
    authority = rig.authority()
    broker, tls = rig.broker(*authority.listener()), {"ca_file": authority.certificate}
    out, payloads = rig.subscriber(broker), [bytes([255, n]) * 500_000 for n in range(8)]
    agent(f"{broker.url}/raw/#", broker.url, reading=tls, **tls).connected(2)

    out.publish("raw/a", *payloads)

    out.wait(8)
    assert [message.payload for message in out.messages] == payloads


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("another authority", "is not trusted"),
        ("the system's authorities", "is not trusted"),
        ("another name", "IP address mismatch"),
        ("no client certificate", "cert_file"),
        ("no TLS", "it may want TLS (mqtts://)"),
    ],
)
def test_a_failed_handshake_names_its_cause_and_nothing_is_sent(rig, agent, port, fault, advice):
    authority = rig.authority()
    demand = ["require_certificate true"] * (fault == "no client certificate")
    name = "127.0.0.2" if fault == "another name" else "127.0.0.1"
    broker = rig.broker(*authority.listener(name), *demand)
    url, tls = broker.url, {"ca_file": authority.certificate}
    if fault == "another authority":
        tls = {"ca_file": rig.authority().certificate}
    elif fault in ("the system's authorities", "no TLS"):
        url, tls = url.replace("mqtts", "mqtt") if fault == "no TLS" else url, {}

    daemon = agent(port.path, url, **tls).logged(advice).connected(1)
    port.write(*readings(0, 10))

    assert daemon.stop() == 0
    assert "10 messages wait in the outbox" in daemon.log
