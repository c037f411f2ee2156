"""Seeded mutations of real formats. Nothing may raise, and all that is written must be sound."""

import logging
import random

import pytest
from flow import Flow, rule, sentence

from edge_agent.formats import influx

SAMPLES = [
    "23.5",
    "Humidity: 45.00 %\tTemperature: 23.50 *C",
    "time,temp,hum",
    "2026-12-25T12:00:00Z,20.5,40",
    '{"Time":"2026-12-25T12:00:00","ENERGY":{"Total":196.708,"Power":9,"V":[0,1]},"state":"ON"}',
    '{"model":"Nexus-TH","id":42,"temperature_C":18.3,"wind_dir_deg":315,"qc":{"a":1}}',
    '{"lat":51.4778,"lon":-0.0014,"acc":14,"tst":1798200000,"action":"x","on":true}',
    '{"class":"TPV","mode":3,"time":"2026-12-25T12:00:00.000Z","lat":51.4,"lon":-0.1,"eph":19.1}',
    '{"class":"SKY","hdop":0.9,"uSat":8}',
    'air,room=a\\ b temp=20.5,n=3i,note="ok" 1798200000000000000',
    "GPRMC,120000.00,A,4807.038,N,01131.000,E,10.0,84.4,251226,,,A",
    "GNGGA,120001,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,",
    "GPZDA,120000.00,25,12,2026,00,00",
]
PIECES = [
    *'"\\{}[],:= -.eE0$*\t\0é\u2028²٣',
    *("NaN", "-Infinity", "1e999", "1e308", "1e-320", "9" * 400, "null", "true", "[]", "{}", '""'),
    *('"\\ud800"', "\\ud800", "0000-00-00", "1e18", "-1"),
]


def mutate(rng):
    sample = rng.choice(SAMPLES)
    text = sample
    for _ in range(rng.choice((0, 1, 1, 2, 4))):
        at = rng.randrange(len(text) + 1)
        if rng.random() < 0.5:  # A whole value, so that more of the mutants still parse.
            at = max(text.rfind(mark, 0, at) for mark in ":,=") + 1
            end = min([i for mark in ",}" if (i := text.find(mark, at)) >= 0], default=len(text))
        else:
            end = at + rng.choice((0, 1, 5))
        text = text[:at] + rng.choice(PIECES) + text[end:]
    data = (sentence(text) if sample.startswith("G") else text).encode()
    return data if rng.random() < 0.97 else rng.randbytes(20).replace(b"\n", b"")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("topic", [None, "a/b"])
@pytest.mark.parametrize(
    "setup",
    [
        {},
        {"gpsd": True},
        {"encoder": {"format": "influx"}},
        {"encoder": {"observe": True, "bare": True}},
        {"encoder": {"lines": True}},
    ],
    ids=str,
)
def test_no_input_stops_the_pipeline(setup, topic, seed, caplog):
    caplog.set_level(logging.ERROR)
    rng, flow = (
        random.Random(f"{setup}{topic}{seed}"),
        Flow(rule(max_lateness=3 * (seed % 3 == 2)), **setup),
    )

    sent = [mutate(rng) for _ in range(700)]

    out = flow.all(*sent, topic=topic, every=1)

    assert len(out) > 50
    assert flow.counters.received <= len(out)
    if topic is None:
        assert not any(b"\n" in payload for _, payload in flow.published)
        if setup.get("encoder") == {"format": "influx"}:
            assert [
                line for line in set(out) - set(sent) if not influx.parse_line(line.decode())
            ] == []
