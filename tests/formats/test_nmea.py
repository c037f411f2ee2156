import random

import pynmea2
import pytest
from flow import NOON, Flow, bodies, sentence

PLACE = "4807.038,N,01131.000,E"
LAT_LON = {"lat": 48.1173, "lon": 11.516667}


def rmc(time, status="A", date="251226", talker="GP"):
    return sentence(f"{talker}RMC,{time},{status},{PLACE},10.0,84.4,{date},,")


def gga(time, quality=1):
    return sentence(f"GNGGA,{time},{PLACE},{quality},08,0.9,545.4,M,46.9,M,,")


def test_coordinates_agree_with_another_parser():
    rng = random.Random(0)
    for _ in range(300):
        lat = f"{rng.randrange(90):02}{rng.uniform(0, 59.9):08.5f},{rng.choice('NS')}"
        lon = f"{rng.randrange(180):03}{rng.uniform(0, 59.9):08.5f},{rng.choice('EW')}"
        line = sentence(
            rng.choice(
                (
                    f"GNRMC,120000.00,A,{lat},{lon},0.1,,251226,,,A",
                    f"GLGGA,120000.00,{lat},{lon},1,08,0.9,545.4,M,46.9,M,,",
                    f"GPGLL,{lat},{lon},120000.00,A,A",
                    f"GNGNS,120000.00,{lat},{lon},AN,08,0.9,545.4,46.9,,",
                )
            )
        )
        ours, theirs = Flow().all(line)[0], pynmea2.parse(line)

        assert (ours["lat"], ours["lon"]) == pytest.approx(
            (theirs.latitude, theirs.longitude), abs=1e-8
        )


def test_the_sentences_of_a_fix_make_one_message():
    other = sentence("GPGSV,1,1,01,10,63,137,17")
    lines = [line for t in ("120000", "120001") for line in (rmc(t), other, gga(t))]

    messages = Flow().all(*lines, every=0.1)

    known = {"alt": 545.4, "speed": 5.144, "course": 84.4, "satellites": 8, "hdop": 0.9}
    assert bodies(messages) == [LAT_LON | known] * 2
    assert [each["qc"]["time"] for each in messages] == [NOON, NOON + 1]


def test_a_whole_fix_does_not_wait_for_the_next():
    flow = Flow()
    flow.send(rmc("120000"), gga("120000"), rmc("120001"), every=0.1)

    assert [each["qc"]["time"] for each in flow.send(gga("120001"), every=0.1)] == [NOON + 1]


def test_losing_the_fix_gives_one_message():
    lines = [rmc(f"12000{i}", status) for i, status in enumerate("VVAVVVA")]

    messages = Flow().all(*lines, every=1)

    assert [each["lat"] for each in messages] == [48.1173, None, 48.1173]
    assert messages[1]["qc"]["repairs"] == {"position": {"raw": None, "reason": "no_fix"}}


def test_a_receiver_with_no_date_crosses_midnight():
    flow = Flow()
    flow.wait(12 * 3600 - 2)

    messages = flow.all(gga("235959"), gga("000000"), gga("000001"), every=1)

    assert [each["qc"]["time"] - NOON for each in messages] == [43_199, 43_200, 43_201]


def test_binary_frames_between_sentences_are_passed_over():
    flow, frame = Flow(), b"\xb5b\x01\x07\x00$\xff,12"

    messages = flow.all(rmc("120000"), frame, frame + rmc("120001").encode() + frame, every=0.4)

    assert (len(messages), flow.counters.unreadable) == (2, 0)


def test_a_cut_sentence_is_never_a_reading():
    line = rmc("120001")
    for cut in range(1, len(line)):
        assert len(Flow().all(rmc("120000"), line[:cut], line[cut:], every=0.1)) == 1


def test_a_date_that_is_1024_weeks_old_is_corrected_and_marked():
    (message,) = Flow().all(rmc("120000", date="110507"))

    assert (message["qc"]["time"], message["qc"]["flags"]) == (NOON, ["rollover"])
