"""`make system-test`: the package under a real systemd. The tests are one story, told in order."""

import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from rig import numbers
from system.cache import made_by
from system.guest import ADAPTER, Guest, wait_for
from system.service import CONFIG, STATE, Service

BUILD = Path(__file__).parents[2] / "packaging/deb/build.py"
INSTALL = "dpkg --install /root/edge-agent.deb"
WEBSOCKETS = "allow_anonymous true\nlistener 1883\nlistener 9001\nprotocol websockets\n"
TCP_SERVER = r"""
import socket
client, _ = socket.create_server(("127.0.0.1", 10111)).accept()
client.sendall(b"{\"n\": -2}\n")
client.recv(1)"""


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    package = subprocess.check_output([sys.executable, BUILD, folder], text=True).strip()
    with closing(Guest(made_by("make_disk.sh"), folder / "console")) as guest:
        guest.boot()
        guest.write("/root/edge-agent.deb", Path(package).read_bytes())
        yield guest


@pytest.fixture
def guest(booted):
    """pytest shows the journal if the test fails."""
    yield booted
    print(booted.sh("journalctl --lines=60 --unit='edge-agent*'"))


@pytest.fixture(scope="module")
def service(booted):
    return Service(booted)


def test_the_package_takes_over_from_the_last_release_with_its_config_and_outbox(guest, service):
    guest.plug()
    service.configure(top="# Mine.")
    service.restart()
    assert guest.sh("command -v edge-agent") == "/usr/local/bin/edge-agent"
    assert service.delivers()
    stored = service.store(100)

    guest.sh(INSTALL)

    assert guest.sh("command -v edge-agent; ls /opt") == "/usr/bin/edge-agent"
    assert guest.sh(f"head -1 {CONFIG}") == "# Mine."
    assert service.show("FragmentPath").endswith("/lib/systemd/system/edge-agent.service")
    assert (service.show("UnitFileState"), service.show("ActiveState")) == ("enabled", "active")
    guest.sh("systemctl start mosquitto")
    assert numbers(service.heard(stored)) == stored
    service.reads_adapter()
    assert service.delivers()


def test_removal_keeps_the_config_and_state_and_a_purge_leaves_nothing(guest, service):
    guest.sh("dpkg --remove edge-agent")
    assert service.show("ActiveState") == "inactive"
    guest.sh(f"test -s {CONFIG}; test -s {STATE}/sequence; cp {STATE}/sequence /root")

    guest.sh("dpkg --purge edge-agent")

    places = (
        "/etc /opt /usr/bin /usr/lib/systemd /usr/lib/sysusers.d /usr/local /usr/share /var/lib"
    )
    assert guest.sh(f"find {places} -name '*edge?agent*'") == ""


def test_a_first_installation_waits_for_its_config(guest, service):
    guest.sh("userdel edge-agent")
    guest.unplug()

    assert f"Next, edit {CONFIG}" in guest.sh(INSTALL)

    assert (service.show("UnitFileState"), service.show("ActiveState")) == ("enabled", "inactive")
    assert "The config is valid" in guest.sh("edge-agent check")
    assert guest.run("python3 -c 'import numpy'")[0] == 1


def test_readings_from_an_adapter_plugged_in_later_are_repaired(guest, service):
    guest.sh(f"cp /root/sequence {STATE}")  # The subscriber drops a number that does not rise.
    service.configure()
    guest.sh("systemctl start edge-agent")
    service.logged("no such device")
    guest.plug()
    service.reads_adapter()

    sent = service.send(20) + service.send(1, temperature=-127) + service.send(20)

    bodies = service.heard(sent)
    assert [body["temperature"] for body in bodies] == [20.5] * 41
    assert [body["n"] for body in bodies if body["qc"]["modified"]] == [sent[20]]
    assert ADAPTER in guest.sh("edge-agent ports")


def test_an_adapter_is_unplugged_and_plugged_in_again(guest, service):
    pid = service.show("MainPID")

    guest.unplug()
    wait_for(lambda: "usb" in service.show("StatusText"), "the status to name the input")
    guest.plug()

    service.reads_adapter(times=2)
    assert service.delivers()
    assert service.show("MainPID") == pid


def test_a_reload_takes_effect_and_a_refused_one_fails(guest, service):
    pid = service.show("MainPID")
    service.configure(top="observe = true")
    guest.sh("systemctl reload edge-agent")
    service.logged("the config was reloaded")

    for top, cause in [
        ("obsrve = false", "unknown key"),
        ('state_dir = "/tmp"', "needs a restart"),
    ]:
        service.configure(top=top)
        assert guest.run("systemctl reload edge-agent")[0] == 1
        service.logged(cause)

    sent = service.send(1, temperature=-127) + service.send(20)
    assert service.heard(sent)[0]["temperature"] == -127
    assert service.show("MainPID") == pid


def test_check_under_sudo_sees_what_the_service_sees(guest, service):
    guest.sh("umask 077; echo word | tee /etc/edge-agent/secrets/password >/root/password")
    service.configure(output='username = "pi"\npassword_file = "secrets/password"')
    status, printed = guest.run("edge-agent check")
    assert (status, "secrets/password: Permission denied" in printed) == (78, True)

    service.configure(
        top='record = "/srv/capture"', output='username = "pi"\npassword_file = "mqtt"'
    )
    service.override("LoadCredential=mqtt:/root/password")
    printed = guest.sh("script --quiet --return --command 'edge-agent check' /dev/null")
    assert f"MiB in {STATE} while" in printed
    assert "cannot write to /srv/capture" in printed
    service.restart()
    guest.sh("systemctl reload edge-agent")
    assert "left to the running service" in guest.run("edge-agent check --probe 5")[1]
    assert service.delivers()

    service.override("LoadCredential=mqtt:/root/absent")
    status, printed = guest.run("edge-agent check")
    assert (status, "a credential's file is missing" in printed) == (78, True)
    service.override()


def test_a_run_under_sudo_does_the_service_no_harm(guest, service):
    service.configure(top=f'record = "{STATE}/capture"')
    guest.sh(f"systemctl stop edge-agent mosquitto; rm {STATE}/learned.jsonl")
    flags = f"--from - --to mqtt://localhost/clean --state-dir {STATE} --record {STATE}/capture"

    guest.sh(f"edge-agent run {flags}", b'{"n": -1}\n')

    assert guest.sh(f"test -s {STATE}/outbox.sqlite; find {STATE} -user root") == ""
    guest.sh(f"chown root {STATE}/*; systemctl start mosquitto")  # As if it had been killed.
    service.restart()
    assert numbers(service.heard([-1])) == [-1]
    assert service.delivers()
    assert "cannot" not in service.log


def test_the_sandbox_lets_network_inputs_and_status_through(guest, service):
    guest.write("/etc/mosquitto/conf.d/ws.conf", WEBSOCKETS)
    guest.sh(f"systemctl restart mosquitto; systemd-run python3 -c '{TCP_SERVER}'")
    sources = ["udp://127.0.0.1:10110", "tcp://127.0.0.1:10111", "ws://localhost:9001/raw/#"]
    service.configure(tables="".join(f'[[input]]\nfrom = "{each}"\n' for each in sources))
    service.restart()
    service.logged(": connected", 5)

    guest.sh("""bash -c 'cat >/dev/udp/127.0.0.1/10110'""", b'{"n": -3}\n')
    guest.sh("""mosquitto_pub -t raw/a -m '{"n": -4}'""")

    assert [numbers(service.heard([n])) for n in (-2, -3, -4)] == [[-2], [-3], [-4]]
    assert "3 received" in guest.sh("edge-agent status")


def test_the_watchdog_restarts_a_stuck_daemon(guest, service):
    service.configure()
    service.override("WatchdogSec=30", "TimeoutAbortSec=1")
    service.restart()
    pid = service.show("MainPID")
    time.sleep(40)
    assert service.show("MainPID") == pid

    guest.sh(f"kill -STOP {pid}")

    wait_for(lambda: service.show("MainPID") not in (pid, "0"), "a restart")
    assert "Watchdog timeout" in guest.sh("journalctl --unit=edge-agent")
    service.reads_adapter()
    assert service.delivers()
    service.override()


def test_an_upgrade_keeps_the_config_and_restarts_the_service(guest, service):
    service.configure(top="# Mine.")
    pid = service.show("MainPID")

    guest.sh(INSTALL)

    assert guest.sh(f"head -1 {CONFIG}") == "# Mine."
    assert service.show("MainPID") not in (pid, "0")
    service.reads_adapter()
    assert service.delivers()


def test_a_power_cut_while_the_outbox_fills_loses_only_the_last_readings(guest, service):
    guest.sh("sync")
    stored, later = service.store(300), []
    for _ in range(100):
        later += service.send(1)
        time.sleep(0.05)

    guest.cut_power()

    service.reads_adapter()
    after = service.send(20)
    arrived = numbers(service.heard(stored + later + after))
    before = arrived[:-20]
    assert arrived[-20:] == after
    assert before[:300] == stored and before == sorted(set(before))
    assert guest.sh(f"find {STATE} -name '*damaged*'") == ""
