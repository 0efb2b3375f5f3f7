import random

import numpy as np
import pytest

from pocketrec_shared.places import DAY_S, Pin, Places
from pocketrec_shared.position import Fix, activity_at, distance_m, towards
from pocketrec_shared.visits import claim_visit
from pocketrec_shared.whereabouts import Whereabouts
from tests.support.sensing import HOME_AT, MONDAY_S, journey, moved

OFFICE, CAFE = moved(HOME_AT, 3000), moved(HOME_AT, 1500)


def live(whereabouts, first_day, days, *legs, start=HOME_AT):
    rng = random.Random(0)
    for day in range(first_day, first_day + days):
        for time_s, at in journey(MONDAY_S + day * DAY_S, start, *legs, step_s=300):
            whereabouts.observe(time_s, 0, Fix(moved(at, rng.gauss(0, 10), rng.gauss(0, 10)), 20.0))
    return whereabouts.places


def office_day(home=HOME_AT):
    return (home, 510), (OFFICE, 30), (OFFICE, 480), (home, 30), (home, 385)


def labels(places, *positions):
    return [places.label_at(Fix(at, 10.0), None) for at in positions]


def test_home_and_work_are_learned_in_two_days_and_not_in_one():
    whereabouts = Whereabouts(Places())
    assert labels(live(whereabouts, 0, 1, *office_day()), HOME_AT, OFFICE, CAFE) == [None, None, "street"]
    assert labels(live(whereabouts, 1, 1, *office_day()), HOME_AT, OFFICE, CAFE) == ["home", "work", "street"]


def test_a_new_home_takes_over_and_the_old_one_stays_hidden():
    whereabouts, new = Whereabouts(Places()), moved(HOME_AT, 0, 5000)
    live(whereabouts, 0, 14, *office_day())
    assert labels(live(whereabouts, 14, 3, *office_day(new), start=new), HOME_AT, new) == ["home", None]
    assert labels(live(whereabouts, 17, 11, *office_day(new), start=new), HOME_AT, new) == [None, "home"]


def test_a_night_workers_home_is_never_taken_for_work():
    shift = (OFFICE, 360), (HOME_AT, 30), (HOME_AT, 900), (OFFICE, 30), (OFFICE, 115)
    places = live(Whereabouts(Places()), 0, 5, *shift, start=OFFICE)
    assert any(distance_m(at, HOME_AT) < 30 for at in places.sensitive_positions())


def test_the_persons_label_wins():
    places = live(Whereabouts(Places()), 0, 3, *office_day())
    places.pins = [Pin("home", OFFICE), Pin("gym", CAFE)]
    assert labels(places, HOME_AT, OFFICE, CAFE) == [None, "home", "gym"]


def test_a_laptop_with_no_gps_that_sleeps_at_night_learns_home_by_its_access_point():
    whereabouts = Whereabouts(Places())
    for day in range(3):
        for hour, access_point in ((7, "flat"), (9, "office"), (13, "office"), (17, "office"), (18, "flat")):
            where = whereabouts.observe(MONDAY_S + day * DAY_S + hour * 3600, 0, None, access_point)
    assert (where.place, whereabouts.places.label_at(None, "office")) == ("home", "work")


def test_an_access_point_gives_the_position_indoors_unless_it_travels():
    whereabouts = Whereabouts(Places())
    for minute in range(5):
        whereabouts.observe(MONDAY_S + 60 * minute, 0, Fix(HOME_AT, 10.0), "hotspot")
    assert whereabouts.observe(MONDAY_S + 600, 0, None, "hotspot").fix.at == pytest.approx(HOME_AT)
    whereabouts.observe(MONDAY_S + 900, 0, Fix(OFFICE, 10.0, 9.0), "hotspot")
    assert whereabouts.observe(MONDAY_S + 960, 0, None, "hotspot").fix is None


def test_setting_the_clock_is_no_dwell_time():
    whereabouts = Whereabouts(Places())
    whereabouts.observe(MONDAY_S, 0, Fix(CAFE, 10.0))
    whereabouts.shift_clock(7200)
    whereabouts.observe(MONDAY_S + 7230, 0, Fix(CAFE, 10.0))
    assert whereabouts.stay.dwell_s == 30


@pytest.mark.parametrize(("speed_mps", "activity"), [(0, "still"), (1.4, "walking"), (5, "cycling"), (14, "driving")])
def test_activity_follows_from_the_fixes_alone(speed_mps, activity):
    whereabouts = Whereabouts(Places())
    track = journey(MONDAY_S, HOME_AT, (moved(HOME_AT, speed_mps * 600), 10))
    seen = [whereabouts.observe(time_s, 0, Fix(at, 20.0)).activity for time_s, at in track]
    assert seen[0] is None
    assert set(seen[1:]) == {activity} == {activity_at(speed_mps)}


def test_the_date_line_is_no_border():
    assert distance_m((0, 179.9999), (0, -179.9999)) == pytest.approx(22.2, abs=0.1)
    assert abs(towards((0, 179.9999), (0, -179.9999), 0.5)[1]) == pytest.approx(180)


def visits(legs, items=(CAFE,), accuracy_m=15.0, pins=()):
    whereabouts, (lat, lon) = Whereabouts(Places((), pins)), np.array([(np.nan, np.nan), *items]).T
    found = []
    for time_s, at in journey(MONDAY_S + 12 * 3600, HOME_AT, *legs):
        where = whereabouts.observe(time_s, 0, Fix(at, accuracy_m))
        if whereabouts.stay and (index := claim_visit(whereabouts.stay, where.place, lat, lon)) is not None:
            found.append(index)
    return found


COFFEE = (CAFE, 18), (CAFE, 25), (OFFICE, 18)


def test_a_stay_is_one_visit_to_the_nearest_item():
    assert visits(COFFEE, items=(moved(CAFE, 0, 35), CAFE, OFFICE)) == [2]


def test_passing_by_is_no_visit():
    assert visits([(CAFE, 3), (CAFE, 2), (OFFICE, 3), (CAFE, 3), (CAFE, 2), (HOME_AT, 3)] * 5) == []
    assert visits([(OFFICE, 60)]) == []


def test_no_visit_is_guessed():
    assert visits(COFFEE, accuracy_m=120) == []
    assert visits(COFFEE, items=(moved(CAFE, 0, 12), moved(CAFE, 0, -15))) == []
    assert visits(COFFEE, items=(moved(CAFE, 0, 70),)) == []
    assert visits(COFFEE, pins=[Pin("home", CAFE)]) == []
