import json

import pytest


@pytest.fixture
def status(rig, broker):
    return rig.status(broker)


@pytest.fixture
def port(rig):
    return rig.port()


@pytest.fixture
def link(rig, broker):
    return rig.proxy(broker)


@pytest.fixture
def configure(rig):
    """Writes a config for one source and one broker's URL. Keywords are keys of [output]."""

    def configure(source, url, *, top="", reading=None, tables="", **output):
        def keys(table):
            return "".join(f"{k} = {json.dumps(v, default=str)}\n" for k, v in table.items())

        inputs = keys({"from": source, **(reading or {})})
        outputs = keys({"to": f"{url}/clean", **output})
        return rig.config(f"{top}\n[[input]]\n{inputs}[output]\n{outputs}{tables}")

    return configure


@pytest.fixture
def agent(rig, configure):
    """Starts a daemon on such a config."""
    return lambda *args, **keys: rig.daemon("-c", configure(*args, **keys))
