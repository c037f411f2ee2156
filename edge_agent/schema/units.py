"""The units that a field's name or format states."""

import re

from edge_agent.schema.spec import Sighting

# A wrong unit would be converted and kept in Home Assistant's statistics, so a field gets one only
# where its name or its format states it. Each row is a name's pattern, a device class and a unit.
_NAMED_UNITS = (
    (r"(temp|temperature|dew_?point)(\.t|_)?c", "temperature", "°C"),
    (r"(temp|temperature|dew_?point)(\.t|_)?f", "temperature", "°F"),
    (r"humidity", "humidity", "%"),
    (r"pressure_hpa", "pressure", "hPa"),
    (r"pressure_kpa", "pressure", "kPa"),
    (r"rain_mm", "precipitation", "mm"),
    (r"wind_\w+_km_h", "wind_speed", "km/h"),
    (r"wind_\w+_m_s", "wind_speed", "m/s"),
    (r"power_w", "power", "W"),
    (r"energy_kwh", "energy", "kWh"),
)
_FIX_UNITS = {"speed": ("speed", "m/s"), "alt": ("distance", "m")}
_TASMOTA_UNITS = {
    "ENERGY.Total": ("energy", "kWh"),
    "ENERGY.Today": ("energy", "kWh"),
    "ENERGY.Power": ("power", "W"),
    "ENERGY.Voltage": ("voltage", "V"),
    "ENERGY.Current": ("current", "A"),
}


def stated_unit(seen: Sighting) -> tuple[str, str] | None:
    """The device class and the unit."""
    name = seen.name
    if seen.form == "fix":
        return _FIX_UNITS.get(name)
    if name.endswith((".Temperature", ".DewPoint")) and seen.body.get("TempUnit") in ("C", "F"):
        return "temperature", f"°{seen.body['TempUnit']}"
    if name.endswith(".Pressure") and seen.body.get("PressureUnit") in ("hPa", "mmHg"):
        return "pressure", seen.body["PressureUnit"]
    for pattern, device_class, unit in _NAMED_UNITS:
        if re.fullmatch(rf"(.*\.)?{pattern}", name, re.IGNORECASE):
            return device_class, unit
    return _TASMOTA_UNITS.get(name)
