"""Learning what fields are from Home Assistant's discovery messages."""

import json

import pytest
from flow import Flow, repairs, rule

from edge_agent.schema.discovery import MAX_ENTITIES, Announcements

CONFIG = "homeassistant/sensor/cellar/x/config"
METER = {"dev_cla": "energy", "stat_cla": "total_increasing", "unit_of_meas": "Wh"}
PROBE = {"device_class": "temperature", "unit_of_measurement": "°F"}


def config(keys, field="x"):
    return {"~": "cellar", "stat_t": "~/data", "val_tpl": f"{{{{ value_json.{field} }}}}", **keys}


def spec_of(flow, field="x", value=68):
    flow.all({field: value}, topic="cellar/data")
    return next((each.spec for key, each in flow.pipeline.fields() if key[2] == field), None)


def heard(keys, topic=CONFIG):
    announcements = Announcements()
    announcements.hear(topic, json.dumps(config(keys)).encode())
    return announcements


@pytest.mark.parametrize(
    ("field", "keys", "kind", "unit", "device_class"),
    [
        ("x", METER, "counter", "Wh", "energy"),
        ("x", PROBE, "smooth", "°F", "temperature"),
        ("energy", PROBE, "smooth", "°F", "temperature"),
        ("setpoint", PROBE, "switching", "°F", "temperature"),
        ("x", {"unit_of_meas": "kW"}, "switching", "kW", "power"),
        ("x", {"unit_of_meas": "%"}, "switching", "%", ""),
        ("x", METER | {"stat_cla": "total"}, "switching", "Wh", "energy"),
        ("energy", METER | {"stat_cla": "measurement"}, "switching", "Wh", ""),
        ("x", {"stat_cla": "measurement_angle"}, "angle", "", ""),
    ],
)
def test_an_announcement_beats_the_name(field, keys, kind, unit, device_class):
    flow = Flow()
    flow.send(config(keys, field), topic=CONFIG)

    spec = spec_of(flow, field)

    assert (spec.kind, spec.unit, spec.device_class) == (kind, unit, device_class)


def test_the_user_beats_an_announcement():
    flow = Flow(rule("x", quantity="power", unit="W"))
    flow.send(config(METER | {"name": "Boiler", "uniq_id": "b1"}), topic=CONFIG)

    spec = spec_of(flow)

    assert (spec.kind, spec.device_class, spec.state_class) == ("switching", "power", "measurement")
    assert (spec.display_name, spec.source.unique_id) == ("Boiler", "b1")


@pytest.mark.parametrize(
    ("component", "keys"),
    [("number", PROBE), ("sensor", {}), ("sensor", PROBE | {"ent_cat": "config"})],
)
def test_settings_and_text_pass_untouched(component, keys):
    flow = Flow()
    flow.send(config(keys, "temperature"), topic=f"homeassistant/{component}/x/config")

    assert repairs(flow.all({"temperature": -127}, topic="cellar/data")) == {}


def test_an_announcement_changes_an_open_field_until_it_is_withdrawn():
    flow = Flow()
    assert spec_of(flow) is None

    flow.send(config(PROBE), topic=CONFIG)
    assert repairs(flow.all({"x": -127}, topic="cellar/data")) == {0: {"x": -127}}

    flow.send(b"", topic=CONFIG)
    assert spec_of(flow) is None


def test_what_was_learned_waits_for_an_announcement_that_comes_late():
    first = Flow()
    first.send(config(METER), topic=CONFIG)
    first.all(*({"x": 900 + i} for i in range(40)), topic="cellar/data")

    second = Flow(pipeline={"learned": list(first.pipeline.learned())})
    spec_of(second, value=940)
    second.send(config(METER), topic=CONFIG)

    assert repairs(second.all({"x": 0}, {"x": 941}, topic="cellar/data")) == {0: {"x": 0}}


@pytest.mark.parametrize(
    ("template", "path"),
    [
        (None, "value"),
        ("{{ value | float(0) | round(1) }}", "value"),
        ("""{{ value_json["a b"]['c'][1] }}""", "a b.c[1]"),
        ("{{value_json.get('a', {}).get('b')|default(0)}}", "a.b"),
        ("{% if value_json.id == 5 %}{{ value_json.a }}{% endif %}", "a"),
        ("{{ value_json.a if value_json.a is defined else none }}", "a"),
    ],
)
def test_a_template_is_searched_for_its_field(template, path):
    assert heard(PROBE | {"val_tpl": template}).find("cellar/data", path).unit == "°F"


@pytest.mark.parametrize(
    "keys",
    [
        {"val_tpl": "{{ value_json.x / 10 }}"},
        {"val_tpl": "{{ value_json.x + value_json.y }}"},
        {"val_tpl": "{{" * 50_000},
        {"val_tpl": 5},
        {"stat_t": ["cellar/data"]},
    ],
)
def test_a_sum_or_a_broken_announcement_teaches_nothing(keys):
    assert heard(PROBE | keys).version == 0


def test_the_agents_own_announcements_teach_nothing():
    assert heard(PROBE, "homeassistant/sensor/edge_agent_pi/x/config").version == 0


def test_a_state_topic_may_have_wildcards():
    announcements = heard(PROBE | {"stat_t": "+/data"})

    assert announcements.find("loft/data", "x") and not announcements.find("loft/a/data", "x")


@pytest.mark.parametrize("base", ["zigbee2mqtt", "zigbee2mqtt_garage"])
def test_a_zigbee_entity_that_reads_the_cleaned_topic_describes_the_raw_one(base):
    keys = {"stat_t": f"clean/{base}/loft", "uniq_id": f"0x00158d0001020304_x_{base}"}

    announcements = heard(PROBE | keys, "homeassistant/sensor/0x00158d0001020304/x/config")

    assert announcements.find(f"{base}/loft", "x")


def test_a_whole_device_may_be_announced_at_once():
    parts = {"a": {"p": "sensor", **METER}, "b": {"p": "number", "val_tpl": "{{ value_json.y }}"}}

    announcements = heard({"cmps": parts}, "homeassistant/device/cellar/config")

    assert [announcements.find("cellar/data", key).role for key in "xy"] == ["reading", "setting"]


def test_what_is_learned_has_a_cap(caplog):
    announcements = Announcements()
    for n in range(MAX_ENTITIES + 2):
        announcements.hear(CONFIG, json.dumps(config(PROBE, f"x{n}")).encode())

    assert announcements.find("cellar/data", f"x{MAX_ENTITIES - 1}")
    assert not announcements.find("cellar/data", f"x{MAX_ENTITIES}")
    assert caplog.text.count("the rest go by their names") == 1
