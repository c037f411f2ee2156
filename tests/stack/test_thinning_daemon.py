"""The daemon sends what thinning still holds."""

import pytest


@pytest.fixture
def start(rig, broker):
    def start(keys):
        port = rig.port()
        config = f'[[input]]\nfrom = "{port.path}"\n[output]\nto = "{broker.url}/clean"\n{keys}'
        daemon = rig.daemon("-c", rig.config(config)).connected(2)
        port.write("power:2000", "power:1999", "power:1998")
        return daemon

    return start


@pytest.mark.parametrize("keys", ["min_interval = 1", "deadband = 50\nheartbeat = 1"])
def test_the_last_value_goes_when_the_sender_falls_silent(start, out, keys):
    start(keys)

    assert out.until(power=1998)[0]["power"] == 2000


@pytest.mark.parametrize("ending", ["stop", "reload"])
def test_the_last_value_goes_at_a_stop_or_a_reload(rig, broker, start, out, ending):
    status = rig.status(broker)
    daemon = start("min_interval = 3600")
    status.latest(received=3, thinned=1)

    getattr(daemon, ending)()

    first, last = out.wait(2)
    assert (first["power"], last["power"], last["qc"]["seq"] - first["qc"]["seq"]) == (
        2000,
        1998,
        1,
    )
