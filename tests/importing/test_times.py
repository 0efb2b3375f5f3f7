from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.rows import read_events

#: 2024-03-14 18:30 UTC.
EVENING_S = 1710441000
HELSINKI = {"lat": ["60.17"], "lon": ["24.94"]}
HOUR_S = 3600


def moments(times, columns=None, **options):
    table = {"user": ["u"] * len(times), "item": ["i"] * len(times), "time": times, **(columns or {})}
    return read_events(table, ReadOptions(**options)).frame.select("time_s", "utc_offset_s").rows()


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-14T18:30:00Z", "2024-03-14 18:30:00.250", "2024-03-14T20:30:00+02:00", "2024-03-14T13:00-0530"),
        *("1710441000", "1710441000.5", "1710441000123", "1710441000123456", "20240314183000", "20240314T183000Z"),
        *("2024/3/14 18:30", "14.03.2024 18.30", "14/03/24 18:30", "3/14/2024 6:30 PM", "14-Mar-2024 18:30:00 UTC"),
        *("March 14th, 2024 at 6:30pm", "Thu, 14 Mar 2024 18:30:00 GMT", "2024-03-14 20:30:00 +0200"),
    ],
)
def test_spellings(spelling):
    assert moments([spelling])[0][0] == EVENING_S


def test_a_date_and_a_time_in_two_columns():
    assert moments(["18:30"], {"Date": ["14.3.2024"]}) == [(EVENING_S, 0)]


def test_one_date_shows_the_order_of_all():
    assert moments(["01/02/2024", "13/02/2024"])[0] == moments(["2024-02-01"])[0]
    assert moments(["01/02/2024", "02/13/2024"])[0] == moments(["01/02/2024"], date_order="mdy")[0]
    assert moments(["01/02/2024"], date_order="mdy") == moments(["2024-01-02"])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024"], "--date-order"),
        (["13/02/2024", "02/13/2024"], "--date-order"),
        (["2024-02-30 10:00"], "is not a time"),
        (["2024-02-03 25:00"], "is not a time"),
        (["2024-02-03 10:00 EST"], "is not a time"),
        (["nan"], "is not a time"),
        (["45365.77"], "spreadsheet"),
        (["9024-01-01"], "between the years"),
    ],
)
def test_doubtful_times_are_refused(times, message):
    with pytest.raises(TableError, match=message):
        moments(times)


def test_the_zone_is_the_rows_then_the_options_then_the_offset_then_the_positions():
    written = ["2024-03-14T21:30:00+03:00"]
    tokyo = HELSINKI | {"timezone": ["asia/tokyo"]}
    assert moments(written, tokyo, timezone="America/New_York") == [(EVENING_S, 9 * HOUR_S)]
    assert moments(written, HELSINKI, timezone="America/New_York") == [(EVENING_S, -4 * HOUR_S)]
    assert moments(written, HELSINKI) == [(EVENING_S, 3 * HOUR_S)]
    assert moments(["2024-03-14T18:30:00Z"], HELSINKI) == [(EVENING_S, 2 * HOUR_S)]
    assert moments(["2024-03-14 20:30"], HELSINKI) == [(EVENING_S, 2 * HOUR_S)]
    assert moments(["2024-03-14T18:30:00Z"]) == [(EVENING_S, None)]


def test_an_unknown_zone_is_refused():
    with pytest.raises(TableError, match="row 1: timezone 'Mars/Olympus' is not a time zone"):
        moments(["2024-03-14"], {"timezone": ["Mars/Olympus"]})


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)), min_size=1, max_size=20),  # noqa: DTZ001
    st.sampled_from(["Europe/Helsinki", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]),
)
def test_local_times_agree_with_zoneinfo(walls, zone):
    skipped_and_doubled = [datetime(2024, 3, 31, 3, 30), datetime(2024, 10, 27, 3, 30)]  # noqa: DTZ001
    walls = [wall.replace(microsecond=0) for wall in walls] + skipped_and_doubled
    local = [wall.replace(tzinfo=ZoneInfo(zone), fold=0) for wall in walls]
    expected = [(int(time.astimezone(UTC).timestamp()), time.utcoffset().total_seconds()) for time in local]
    assert moments([wall.isoformat() for wall in walls], timezone=zone) == expected
