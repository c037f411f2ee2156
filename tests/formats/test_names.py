import pytest

from edge_agent.schema.catalogue import meaning_of

KINDS = {
    "smooth": "temperature Temperature temp outdoorTemp temperature_C DS18B20-1.Temperature"
    " temperature.tC local_temperature device_temperature humidity SI7021.Humidity DewPoint"
    " pressure pressure_hPa co2 eCO2 soil_moisture water_level battery_temperature wind_chill"
    " second_floor_temperature motion_sensor_temperature",
    "switching": "power apower ENERGY.Power ENERGY.ApparentPower current voltage illuminance_lux"
    " wind_avg_km_h wind_max_km_h pm25 PM2.5"
    " rain_rate_mm_h speed alt energy_meter_power energy_remaining net_energy kwh_per_100km"
    " total_power power_factor weight",
    "counter": "energy ENERGY.Total ENERGY.Today aenergy.total rain_today kWh produced_energy"
    " power_meter_energy total_water",
    "angle": "wind_dir_deg heading",
    "pass": "linkquality battery battery_ok id DS18B20-1.Id temperature_calibration color_temp"
    " brightness position ENERGY.Yesterday ENERGY.Period TempUnit aenergy.minute_ts tst"
    " power_outage_memory_mode day temperature_sensor_battery current_heating_setpoint",
    None: "foo A0 attempts humble total_eclipse",
}


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for kind, names in KINDS.items() for name in names.split()]
)
def test_a_name_gives_its_kind(name, kind):
    assert getattr(meaning_of(name), "kind", None) == kind


@pytest.mark.parametrize(
    ("topic", "kind"),
    [
        ("node1/sensor/temperature/state", "smooth"),
        ("shellies/plug/relay/0/power", "switching"),
        ("shellies/plug/relay/0/energy", "counter"),
        ("shellies/dimmer/light/0/brightness", "pass"),
        ("home/thermostat/temperature/set", "pass"),
    ],
)
def test_a_bare_numbers_topic_gives_its_kind(topic, kind):
    assert meaning_of("value", topic).kind == kind
