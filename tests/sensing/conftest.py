import os
import time

import pytest
from click.testing import CliRunner

from pocketrec_agent.cli import main
from pocketrec_agent.sensing.state import State
from pocketrec_shared.privacy import Level
from tests.support.sensing import Programs

USAGE = """user=0
  Last 24 hour events (timeRange="5/3/2026, 12:00 - 5/4/2026, 12:00" )
    time="2026-05-04 11:50:00" type=SCREEN_INTERACTIVE package=android flags=0x0
    time="2026-05-04 11:51:00" type=ACTIVITY_RESUMED package=org.mozilla.firefox class=a.Home flags=0x0
    time="2026-05-04 11:55:00" type=ACTIVITY_PAUSED package=org.mozilla.firefox class=a.Home flags=0x0
    time="2026-05-04 11:55:00" type=ACTIVITY_RESUMED package=com.whatsapp class=b.Call flags=0x0
user=10
    time="2026-05-04 11:56:00" type=ACTIVITY_RESUMED package=org.example.work class=c.Main flags=0x0
"""
AUDIO = """  AudioPlaybackConfiguration u/pid:10103/77 state:paused attr:AudioAttributes: usage=USAGE_MEDIA
  AudioPlaybackConfiguration piid:9 u/pid:10101/88 state:started attr:AudioAttributes: usage=USAGE_VOICE_COMMUNICATION
"""
NETSTATS = """BPF map status:
  mAppUidStatsMap: OK
BPF map content:
  mAppUidStatsMap:
    uid rxBytes rxPackets txBytes txPackets
    -5 100 1 100 1
    10101 5000 50 5000 50
    10104 1000 1 1000 1
  mStatsMapA:
"""
PACKAGES = {
    "com.whatsapp": 10101,
    "org.mozilla.firefox": 10102,
    "org.example.radio": 10103,
    "com.nextcloud.client": 10104,
}
#: What each sensor's programs answer on a phone where all is well.
PHONE = {
    "termux-location": {"latitude": 60.17, "longitude": 24.94, "accuracy": 12.0, "speed": 0.0, "elapsedMs": 4000},
    "termux-battery-status": {"plugged": "UNPLUGGED", "status": "DISCHARGING", "percentage": 64},
    "termux-wifi-connectioninfo": {
        "bssid": "AA:BB:CC:00:11:22",
        "ssid": "Kitchen",
        "ip": "192.168.1.23",
        "mac_address": "02:00:00:00:00:00",
        "rssi": -58,
        "frequency_mhz": 5180,
        "supplicant_state": "COMPLETED",
    },
    "termux-notification": "",
    "dumpsys display": 'DisplayDeviceInfo{"Built-in Screen": uniqueId="local:0", 1080 x 2400, modeId 1, '
    "density 420, 409.0 x 411.0 dpi, state ON}",
    "dumpsys usagestats": USAGE,
    "dumpsys audio": AUDIO,
    "dumpsys netstats": NETSTATS,
    "pm list packages -U": "".join(f"package:{name} uid:{uid}\n" for name, uid in PACKAGES.items()),
    "pm list packages -3": "".join(f"package:{name}\n" for name in PACKAGES),
}


@pytest.fixture(autouse=True)
def utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def programs(tmp_path, monkeypatch):
    stand_ins = Programs(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{stand_ins.folder}:{os.environ['PATH']}")
    return stand_ins


@pytest.fixture
def phone(programs, monkeypatch, state):
    monkeypatch.setenv("ANDROID_ROOT", "/system")
    monkeypatch.setattr("pocketrec_agent.sensors.apps.android.FIRST_WATCH_S", 0.01)
    for command, output in PHONE.items():
        programs.answer(command, output)
    with state.editing() as choices:
        del choices.levels["apps"]
    return programs


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "agent"


@pytest.fixture
def state(data_dir):
    """With the app sensor off, so that a test sees nothing of the machine's other processes."""
    state = State(data_dir)
    with state.editing() as choices:
        choices.levels["apps"] = Level.OFF
    return state


@pytest.fixture
def agent(data_dir, state, monkeypatch):
    monkeypatch.setattr("pocketrec_agent.sensors.GPSD_CONTROL_SOCKET", data_dir / "no-gpsd")

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, ["--data", str(data_dir), *arguments], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return run
