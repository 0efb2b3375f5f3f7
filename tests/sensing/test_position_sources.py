import contextlib
import json
import subprocess
import time
from collections import Counter
from datetime import datetime
from itertools import count
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensors import create, entries
from pocketrec_agent.sensors.base import UnavailableError
from pocketrec_agent.sensors.location.gpsd import first_fix
from pocketrec_agent.sensors.location.nmea import epochs
from pocketrec_shared.position import activity_at, distance_m
from tests.support.fleet import free_ports, wait_until
from tests.support.sensing import HOME_AT, MONDAY_S, journey, moved, nmea_second, receiver, sentence, write_gpx

RECEIVERS = ("bu353s4", "garmin48", "mt3339", "neo-m8n", "nokia-ld-4w")
#: It gives coordinates, and marks every one of them void.
WITHOUT_FIX = "holux-gm-210"


def source(location, **more):
    settings = SensingSettings(location, **more)
    return contextlib.closing(create(entries(settings)["location"], settings))


def read(location):
    with source(location) as sensor:
        return sensor.read()


def attempt(sensor):
    with contextlib.suppress(UnavailableError):
        return sensor.read()


@pytest.fixture
def gpsd(program):
    @contextlib.contextmanager
    def serve(chunks):
        (port,) = free_ports(1)
        with receiver(chunks) as device:
            process = subprocess.Popen([program("gpsd"), "-N", "-n", "-b", "-S", str(port), device])
            try:
                yield f"gpsd:127.0.0.1:{port}", process
            finally:
                process.terminate()
                process.wait()

    return serve


@pytest.mark.parametrize("name", [*RECEIVERS, WITHOUT_FIX])
def test_every_second_agrees_with_gpsd(public_data, name):
    theirs = {}
    for report in map(json.loads, (public_data / f"nmea/{name}.gpsd.jsonl").read_text().splitlines()):
        if report["class"] == "TPV" and report["mode"] >= 2 and "time" in report and "lat" in report:
            theirs.setdefault(round(datetime.fromisoformat(report["time"]).timestamp() % 86_400, 2), {}).update(report)
    lines = (public_data / f"nmea/{name}.nmea").read_text(errors="replace").splitlines()
    ours = {round(epoch.second_of_day, 2): epoch.fix for epoch in epochs(lines) if epoch.fix}
    assert bool(ours) == bool(theirs) == (name != WITHOUT_FIX)
    assert theirs.keys() <= ours.keys()
    assert sum(ours[second].speed_mps is None for second in theirs) <= 1
    for second, report in theirs.items():
        assert distance_m(ours[second].at, (report["lat"], report["lon"])) < 0.01
        if ours[second].speed_mps is not None:
            assert ours[second].speed_mps == pytest.approx(report["speed"], abs=0.01)


@pytest.mark.parametrize("name", RECEIVERS)
def test_a_receiver_gives_its_own_positions_by_serial_port_gpsd_and_replay(public_data, gpsd, name):
    path = public_data / f"nmea/{name}.nmea"
    lines = path.read_bytes().decode(errors="replace").splitlines(keepends=True)
    chunks = ["".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]
    with receiver(chunks) as device, source(f"serial:{device}@4800") as sensor:
        readings = [wait_until(lambda: attempt(sensor))]
    with gpsd(chunks) as (location, _), source(location) as sensor:
        readings.append(wait_until(lambda: attempt(sensor)))
    readings.append(read(f"nmea:{path}"))
    positions = [epoch.at for epoch in epochs(lines) if epoch.fix]
    for reading in readings:
        assert min(distance_m(at, (reading["lat"], reading["lon"])) for at in positions) < 0.01
        assert 0 < reading["accuracy_m"] < 1000


def test_gpsd_is_read_again_and_again_until_it_stops(gpsd):
    with gpsd([nmea_second(second) for second in range(3000)]) as (location, process), source(location) as sensor:
        wait_until(lambda: attempt(sensor))
        for _ in range(3):
            reading = sensor.read()
            assert (reading["lat"], reading["lon"], reading["speed_mps"]) == pytest.approx((*HOME_AT, 5.14))
        process.terminate()
        process.wait()
        with pytest.raises(UnavailableError, match="gpsd does not answer: start it"):
            sensor.read()


def test_no_fix_is_no_position_from_any_source(gpsd, tmp_path, monkeypatch):
    monkeypatch.setattr("pocketrec_agent.sensors.location.gpsd.WAIT_S", 1.0)
    monkeypatch.setattr("pocketrec_agent.sensors.location.receiver.WAIT_S", 0.5)
    blind = [nmea_second(second, fix=False) for second in range(600)]
    (tmp_path / "log").write_text("".join(blind) + sentence("GPRMC,130000,A,0000.000,N,00000.000,E,0,0,040526,,"))
    with receiver(blind) as device, gpsd(blind) as (daemon, _):
        for location in (f"serial:{device}", f"nmea:{tmp_path / 'log'}", daemon):

            def says_no_fix(location=location):
                with pytest.raises(UnavailableError) as raised:
                    read(location)
                return "has no fix" in str(raised.value)

            wait_until(says_no_fix)


def test_gpsd_reports_of_one_second_are_merged():
    first = {"mode": 3, "time": "1", "lat": 1.0, "lon": 2.0, "speed": 0.0, "eph": 19.0}
    fix = first_fix(iter([{"mode": 1}, first, first | {"speed": 5.1}, first | {"time": "2", "speed": 0.0}]))
    assert (fix.at, fix.accuracy_m, fix.speed_mps) == ((1, 2), 19, 5.1)


def test_serial_faults_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("pocketrec_agent.sensors.location.receiver.WAIT_S", 0.2)
    with receiver(["ÿþ noise\n"]) as device, pytest.raises(UnavailableError, match="try another speed"):
        read(f"serial:{device}")
    with pytest.raises(UnavailableError, match="cannot be read"):
        read(f"serial:{tmp_path}/unplugged")


def test_a_log_survives_stamps_damage_and_midnight(tmp_path):
    before = sentence("GNRMC,235959,A,6010.2,N,02456.4,E,,,040526,,")
    after = sentence("GNGGA,000001,6010.3,N,02456.4,E,2,08,2.0,1,M,1,M,,")
    (tmp_path / "log").write_text(
        f"# log\n\n2026-05-04 23:59:59 {before}{after.replace('6010', '1010')}{after}$GNGGA,0"
    )
    with source(f"nmea:{tmp_path / 'log'}") as sensor:
        assert sensor.times_s == [MONDAY_S + 86_399, MONDAY_S + 86_401]
        assert sensor.fixes[1].accuracy_m == 9.5


@pytest.mark.parametrize("name", ["around-visnjan-with-car", "cerknicko-jezero", "korita-zbevnica"])
def test_a_real_track_plays_from_its_first_point_to_its_last(public_data, name):
    path = public_data / f"gpx/{name}.gpx"
    points = [(float(one.get("lat")), float(one.get("lon"))) for one in ElementTree.parse(path).findall(".//{*}trkpt")]
    assert (read(f"gpx:{path}")["lat"], read(f"gpx:{path}")["lon"]) == points[0]
    with source(f"gpx:{path}", replay_speed=1e9, interval_s=1e9) as sensor:
        wait_until(lambda: (reading := sensor.read())["age_s"] > 1e7 and (reading["lat"], reading["lon"]) == points[-1])


@pytest.mark.parametrize(
    ("name", "activity"), [("around-visnjan-with-car", "driving"), ("cerknicko-jezero", "walking")]
)
def test_the_activity_on_a_real_track(public_data, monkeypatch, name, activity):
    clock = SimpleNamespace(monotonic=count(0, 10).__next__, time=time.time)
    monkeypatch.setattr("pocketrec_agent.sensors.location.replay.time", clock)
    with source(f"gpx:{public_data}/gpx/{name}.gpx") as sensor:
        seen = Counter(activity_at(sensor.read()["speed_mps"] or 0) for _ in range(600))
    del seen["still"]
    assert seen.most_common(1)[0][0] == activity


def test_a_fast_replay_skips_nothing_on_a_machine_that_stalls(tmp_path, monkeypatch):
    clock = SimpleNamespace(monotonic=count(0, 5).__next__)
    monkeypatch.setattr("pocketrec_agent.sensors.location.replay.time", clock)
    location = write_gpx(tmp_path / "walk.gpx", journey(MONDAY_S, HOME_AT, (moved(HOME_AT, 8400), 100)))
    with source(location, replay_speed=1000) as sensor:
        assert [sensor.read()["track_time_s"] - MONDAY_S for _ in range(3)] == [120, 240, 360]


def test_a_track_without_speeds_gets_them(tmp_path):
    location = write_gpx(tmp_path / "walk.gpx", journey(MONDAY_S, HOME_AT, (moved(HOME_AT, 8400), 100)))
    with source(location, replay_speed=1000) as sensor:
        assert wait_until(lambda: sensor.read()["speed_mps"]) == pytest.approx(1.4)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("gpx", "<gpx><trk>", "is no GPX file"),
        ("gpx", "<gpx/>", "has no track"),
        ("gpx", '<gpx><wpt lat="91" lon="1"/></gpx>', "point 1: 91.0,1.0 is no position"),
        ("gpx", '<gpx><wpt lat="1" lon="1"><time>noon</time></wpt></gpx>', "point 1: .*noon"),
        ("nmea", "lat,lon\n1,2\n", "has no GGA, RMC or GLL sentence"),
    ],
)
def test_a_bad_track_is_refused_with_its_cause(tmp_path, kind, content, message):
    (tmp_path / "track").write_text(content)
    with pytest.raises(SensingError, match=message):
        read(f"{kind}:{tmp_path / 'track'}")


@pytest.mark.parametrize("location", ["gps", "fixed:0,0", "fixed:91,0", "fixed:nan,1", "nmea:", "termux:x", "gpsd:a:b"])
def test_a_bad_source_is_refused(location):
    with pytest.raises(SensingError):
        SensingSettings(location)
