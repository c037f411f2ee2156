"""GPX comes out as it went in, but for the points that were repaired."""

from xml.etree import ElementTree

import pytest
from files.command import run, save

HEAD = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>\n'


def point(n, lat=None, lon=11, more="", ele=500):
    lat = 48 + n * 1e-5 if lat is None else lat
    time = f"<time>2026-06-01T08:{n // 60:02}:{n % 60:02}Z</time>"
    return f'''<trkpt lon='{lon}' lat="{lat:.5f}"><ele>{ele}</ele>{time}{more}</trkpt>\r\n'''


def gpx(*tracks):
    parts = (f"<trk><name>Mühle</name><trkseg>{''.join(t)}</trkseg></trk>" for t in tracks)
    return f"{HEAD}{''.join(parts)}</gpx>\n"


def walk(count=60, **faults):
    return [faults.get(f"at{n}") or point(n) for n in range(count)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_good_file_comes_back_byte_for_byte(clean, encoding):
    elsewhere = [point(n, lon=12) for n in range(20)]
    data = f'<?xml version="1.0"?><!-- <trkpt> -->{gpx(walk(900), elsewhere)}'.encode(encoding)

    outcome = clean(data)

    assert outcome.data == data and "920 points, 0 modified" in outcome.said


@pytest.mark.parametrize("more", ["", "<extensions/>", "<extensions><hr>80</hr></extensions>"])
def test_a_false_point_is_moved_back_and_keeps_its_raw_place(clean, more):
    text = clean(gpx(walk(at30=point(30, lat=48.05, more=more)))).text

    moved = ElementTree.fromstring(text).findall(".//{*}trkpt")[30]
    (raw,) = moved.findall("{*}extensions/{urn:edge-agent:qc}raw[@lat]")
    assert float(moved.get("lat")) == pytest.approx(48.0003, abs=2e-5)
    assert (raw.get("lat"), raw.get("lon"), len(moved.findall("{*}extensions"))) == (
        "48.05000",
        "11",
        1,
    )
    assert len(set(text.splitlines()) - set(gpx(walk()).splitlines())) == 1


def test_a_point_with_no_place_to_give_becomes_a_comment(clean):
    text = clean(gpx(walk(at0=point(0, lat=0, lon=0, more="<cmt>a---b</cmt>")))).text

    assert len(ElementTree.fromstring(text).findall(".//{*}trkpt")) == 59
    assert "<!-- withheld (" in text and 'lat="0.00000"' in text


def test_a_stated_range_mends_an_elevation(clean):
    text = clean(
        gpx(walk(at30=point(30, ele=-900))), "--fields", "alt", "--set", "range=[0, 9000]"
    ).text

    mended = ElementTree.fromstring(text).findall(".//{*}trkpt")[30]
    assert (mended.findtext("{*}ele"), mended.find(".//{*}raw").get("ele")) == ("500", "-900")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (gpx(walk())[:-30], "not well-formed GPX"),
        (gpx(['<trkpt lat="48" lon="11"/>']), "no track points with times; --time arrival"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]>' + gpx(walk()), "declares XML entities"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_refusal_names_its_cause(clean, content, said):
    outcome = clean(content)

    assert (outcome.status, outcome.data) == (65, None) and said in outcome.said


def test_a_track_has_a_report(tmp_path):
    assert "position" in run("report", save(tmp_path, gpx(walk()))).text
