"""Templates are compared whole. Try a changed one in Home Assistant before changing it here."""

import json
import re

import pytest
from rig import wait_for

HEALTH = {"received", "modified", "withheld", "unreadable", "queued", "dropped", "problem"}
IS_JSON = "{% if value_json is defined and value_json is mapping and "


class Home:
    def __init__(self, rig, broker, keys="", top=""):
        self._heard = rig.subscriber(broker, "homeassistant/#")
        self.out = rig.subscriber(broker)
        config = f"""name = "pi"
            {top}
            [[input]]
            from = "{broker.url}/raw/#"
            [output]
            to = "{broker.url}/clean"
            discovery = true
            {keys}"""
        self.daemon = rig.daemon("-c", rig.config(config)).connected(2)

    def announce(self, count, *payloads):
        """The announcements of fields, once there are `count`."""
        self.out.publish("raw/a", *payloads)
        wait_for(lambda: len(self.fields()) >= count, "the announcements")
        return self.fields()

    def fields(self):
        return [each for each in self.entities() if "entity_category" not in each]

    def entities(self):
        return [{**json.loads(m.payload), "topic": m.topic} for m in list(self._heard.messages)]


@pytest.fixture
def home(rig, broker):
    return Home(rig, broker)


def test_a_repaired_field_becomes_a_sensor(home):
    assert home.announce(1, {"linkquality": 80, "AM2301": {"Temperature": 20.5}}) == [
        {
            # Home Assistant keeps the history under these ids, so they must never change.
            "topic": "homeassistant/sensor/edge_agent_pi/raw_a_AM2301_Temperature_a52b84fa/config",
            "unique_id": "edge_agent_pi_raw_a_AM2301_Temperature_a52b84fa",
            "name": "AM2301.Temperature",
            "device": {
                "identifiers": ["edge_agent_pi_raw_a_69db5c2e"],
                "name": "raw/a (cleaned)",
                "via_device": "edge_agent_pi",
            },
            "state_topic": "clean/raw/a",
            "value_template": IS_JSON + 'value_json["AM2301"] is defined'
            ' and value_json["AM2301"]["Temperature"] is defined %}'
            '{{ value_json["AM2301"]["Temperature"]'
            ' if is_number(value_json["AM2301"]["Temperature"]) else none }}{% endif %}',
            "state_class": "measurement",
            "availability_topic": "edge-agent/pi/status",
            "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
        }
    ]


def test_a_position_becomes_a_tracker_whose_template_is_always_json(home):
    (tracker,) = home.announce(1, {"lat": 51.5, "lon": -0.1})

    assert tracker["topic"].startswith("homeassistant/device_tracker/")
    assert tracker["json_attributes_topic"] == "clean/raw/a"
    assert tracker["json_attributes_template"] == (
        IS_JSON + 'value_json["lat"] is defined and value_json["lon"] is defined'
        ' and is_number(value_json["lat"]) and is_number(value_json["lon"]) %}'
        '{{ {"latitude": value_json["lat"] | float, "longitude": value_json["lon"] | float}'
        " | tojson }}{% else %}{}{% endif %}"
    )


def test_a_bare_number_is_read_bare(rig, broker):
    (sensor,) = Home(rig, broker, "bare = true").announce(1, "20.5")

    assert sensor["value_template"] == (
        "{% if (value == 'null' or is_number(value)) %}"
        "{{ value if is_number(value) else none }}{% endif %}"
    )


def test_devices_on_one_topic_each_read_only_their_own_messages(home):
    first, second = home.announce(2, *({"model": "TH", "id": n, "temp": 20} for n in (1, 2)))

    assert 'value_json.get("id") == 1 and' in first["value_template"]
    assert 'value_json.get("id") == 2 and' in second["value_template"]
    assert first["device"]["identifiers"] != second["device"]["identifiers"]


def test_a_unit_is_given_only_where_it_is_stated(home):
    body = {
        "temperature": 20,
        "voltage": 3000,
        "absolute_humidity": 9,
        "humidity": 40,
        "temperature_F": 68,
        "rain_mm": 12,
        "wind_dir_deg": 359,
        "ENERGY": {"Total": 196.7},
        "BME280": {"Temperature": 68, "Pressure": 760},
        "TempUnit": "F",
        "PressureUnit": "mmHg",
    }
    keys = ("unit_of_measurement", "device_class", "state_class")

    assert {each["name"]: tuple(map(each.get, keys)) for each in home.announce(10, body)} == {
        "temperature": (None, None, "measurement"),
        "voltage": (None, None, "measurement"),
        "absolute_humidity": (None, None, "measurement"),
        "humidity": ("%", "humidity", "measurement"),
        "temperature_F": ("°F", "temperature", "measurement"),
        "rain_mm": ("mm", "precipitation", "total_increasing"),
        "wind_dir_deg": ("°", None, None),
        "ENERGY.Total": ("kWh", "energy", "total_increasing"),
        "BME280.Temperature": ("°F", "temperature", "measurement"),
        "BME280.Pressure": ("mmHg", "pressure", "measurement"),
    }


def test_a_configured_kind_decides_the_state_class(rig, broker):
    home = Home(rig, broker, '[[field]]\nmatch = "litres"\nkind = "counter"')

    assert home.announce(1, {"litres": 5})[0]["state_class"] == "total_increasing"


def test_odd_names_give_valid_distinct_topics_and_stay_quoted(home):
    sensors = home.announce(3, {"temp #1": 20, "temp +1": 20, 'temp "%} 🌡': 20})

    assert len({each["topic"] for each in sensors}) == 3
    for each in sensors:
        assert re.fullmatch(r"homeassistant/sensor/[\w-]+/[\w-]+/config", each["topic"], re.ASCII)
    assert r'value_json["temp \"%} 🌡"]' in sensors[2]["value_template"]


def test_fields_are_announced_once_and_up_to_the_cap(rig, broker):
    home = Home(rig, broker, top="max_channels = 2")
    home.announce(2, *({name: 20} for name in ("temp1", "temp1", "temp2", "temp3")))
    home.out.wait(4)
    home.daemon.stop()

    assert [each["name"] for each in home.fields()] == ["temp1", "temp2"]


def test_health_is_announced_with_any_message_and_follows_the_status(rig, broker, home):
    status = rig.status(broker)
    home.out.publish("raw/a", "offline")
    wait_for(lambda: len(home.entities()) == len(HEALTH), "the announcements")

    assert {each["name"] for each in home.entities()} == HEALTH
    assert {each["state_topic"] for each in home.entities()} == {"edge-agent/pi/status"}
    assert HEALTH - {"problem"} | {"problems"} <= status.latest(online=True).keys()
    home.daemon.kill()
    assert status.latest(online=False)


def test_with_no_status_topic_there_is_no_health_and_no_availability(rig, broker):
    home = Home(rig, broker, 'status_topic = ""')
    (sensor,) = home.announce(1, {"temp": 20})

    assert home.entities() == [sensor]
    assert "availability_topic" not in sensor


def test_announcements_are_retained_again_by_a_broker_that_lost_them(rig):
    broker = rig.broker(persistent=False)
    home = Home(rig, broker)
    home.announce(1, {"temp": 20})
    broker.stop()
    broker.start()
    home.daemon.connected(4)
    out = rig.subscriber(broker)
    out.publish("raw/a", {"temp": 20, "n": 2})
    out.until(n=2)

    restarted = rig.subscriber(broker, "homeassistant/#")

    assert {each["name"] for each in restarted.wait(len(HEALTH) + 1)} == HEALTH | {"temp"}
