import random

from hypothesis import given
from hypothesis import strategies as st

from pocketrec_shared.places import Pin, Place, Places
from pocketrec_shared.position import Fix, distance_m
from pocketrec_shared.privacy import PERSONAL_LEVELS, Level, Policy, Trail, Zone, rounded
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.whereabouts import Whereabouts
from tests.support.sensing import HOME_AT, MONDAY_S, journey, moved

DEFAULT = Policy(PERSONAL_LEVELS)
FRIEND, PARK = moved(HOME_AT, 3000), moved(HOME_AT, 3000, 3000)


def sent(legs, policy=DEFAULT, pins=(), seed=0, noise_m=0.0):
    whereabouts, trail, rng = Whereabouts(Places((), pins)), Trail(), random.Random(seed)
    positions = []
    for time_s, at in journey(MONDAY_S + 12 * 3600, HOME_AT, *legs):
        where = whereabouts.observe(time_s, 0, Fix(moved(at, rng.gauss(0, noise_m), rng.gauss(0, noise_m)), 25.0))
        if released := trail.release(where, time_s, policy, whereabouts.places):
            positions.append(released[0].at)
    return positions


def nearest_m(positions, at):
    return min(distance_m(at, position) for position in positions)


@given(st.floats(-89, 89), st.floats(-180, 180))
def test_rounding_moves_a_point_by_under_100_m_to_a_fixed_grid(lat, lon):
    point = rounded((lat, lon))
    assert distance_m(point, (lat, lon)) < 100
    row = {rounded(moved((lat, lon), 0, east_m)) for east_m in range(0, 60, 5) if abs(lon) < 179}
    assert len(row) <= 2


@given(st.integers(0, 1000), st.integers(31, 120), st.floats(0, 40))
def test_no_position_leaves_from_the_start_or_from_a_long_stay_not_even_its_first_minutes(seed, minutes, noise_m):
    positions = sent([(HOME_AT, 2), (FRIEND, 35), (FRIEND, minutes), (PARK, 35)], seed=seed, noise_m=noise_m)
    assert len(positions) > 30
    assert min(nearest_m(positions, HOME_AT), nearest_m(positions, FRIEND)) > 100


def test_a_short_stay_leaves_rounded_once_it_is_over():
    positions = sent([(FRIEND, 35), (FRIEND, 10), (PARK, 35)])
    assert nearest_m(positions, FRIEND) < 100
    assert all(at == rounded(at) for at in positions)


def test_a_labelled_place_leaves_at_once():
    assert sent([(FRIEND, 35), (FRIEND, 60)], pins=[Pin("work", FRIEND)])[-1] == rounded(FRIEND)


def test_a_zone_holds_even_at_the_exact_level():
    policy = Policy(PERSONAL_LEVELS | {"location": Level.EXACT}, [Zone("clinic", FRIEND, 400)])
    positions = sent([(FRIEND, 35), (FRIEND, 5), (PARK, 35)], policy)
    assert positions[0] == HOME_AT
    assert nearest_m(positions, FRIEND) > 400


def test_what_an_event_may_say():
    context = {"place": "street", "activity": "walking", "network": "wifi", "app_class": "real-time", "weather": "rain"}
    moment = Moment(PARK, MONDAY_S, 0, context, link_kbps=900, memory_mb=512)
    assert DEFAULT.reduce_moment(moment, Places()) == Moment(rounded(PARK), MONDAY_S, 0, context, 900, 512)
    assert DEFAULT.reduce_moment(moment, Places([Place(moved(PARK, 200))])).at is None

    at_home = DEFAULT.reduce_moment(Moment(PARK, context={"place": "home"}), Places())
    assert (at_home.at, at_home.context) == (None, {"place": "home"})

    in_zone = Policy(PERSONAL_LEVELS, [Zone("z", PARK, 100)]).reduce_moment(moment, Places())
    assert (in_zone.at, in_zone.context.keys()) == (None, {"network", "app_class", "weather"})

    local = Policy(dict.fromkeys(PERSONAL_LEVELS, Level.LOCAL))
    assert local.reduce_moment(moment, Places()) == Moment(None, MONDAY_S, 0, {"weather": "rain"})
