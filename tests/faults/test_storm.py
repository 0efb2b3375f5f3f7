import pytest

from tests.faults.storm import storm


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_nothing_is_lost_or_doubled_through_kills_and_cuts(tmp_path, broker):
    outcome = storm(tmp_path, broker, events=5000, kills=6)
    assert (outcome.given, outcome.lost, outcome.doubled) == (5000, 0, 0)
    assert outcome.in_flight["stored"] >= 2
