import random
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_shared.actions import Action
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.ranking.query import Feedback, Moment
from pocketrec_shared.release.bundle import read_bundle, write_bundle
from pocketrec_shared.sync import messages
from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.events import feedback_body, parse_event, sample_body
from pocketrec_shared.sync.messages import Batch
from pocketrec_shared.sync.token import Token

LIKE = {"seq": 5, "time": 1_700_000_000, "kind": "feedback", "offset": 0, "item": "a", "action": "like"}
TOKEN = Token(bytes(range(32)), bytes(16), 8471, 8472, "pi.example")
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@pytest.mark.parametrize("item", ["007", "NA", "1e5", "1" * 20, "寿司 🍣", 'a,\n"b"'])
def test_feedback_survives_the_wire(item):
    feedback = Feedback(item, Action.RATE, 4.5, Moment((60.1, -24.9), 0, 7200, {"weather": "rain"}))
    sent = Batch("box", 1, 3, [{"seq": 2, "time": 99} | feedback_body(feedback, feedback.moment)])
    event = parse_event(Batch.decode(sent.encode()).events[0])
    assert (event.item, event.action, event.rating, event.lat, event.lon) == (item, Action.RATE, 4.5, 60.1, -24.9)
    assert (event.seq, event.time_s, event.utc_offset_s, event.context) == (2, 99, 7200, (("weather", "rain"),))


def test_a_moving_position_costs_under_50_bytes_in_a_default_batch():
    """Ten of them: one each 30 s, sent each 300 s. They are exact, which costs more than the rounded default."""
    draw, events = random.Random(0), []
    for step in range(10):
        at = {"lat": round(60.17 + step * 0.003 + draw.random() / 1e3, 6), "lon": round(24.9 + draw.random() / 100, 6)}
        reading = at | {"accuracy_m": draw.randint(3, 30), "place": "street", "activity": "driving"}
        events.append(
            {"seq": 90_000 + step, "time": 1_800_000_000 + 30 * step} | sample_body("location", reading, 7200)
        )
    assert len(Batch(draw.randbytes(8).hex(), 90_000, 90_009, events).encode()) / len(events) < 50


@pytest.mark.parametrize(
    "change",
    [
        {"rating": float("nan")},
        {"rating": True},
        {"action": "rate"},
        {"action": "adore"},
        {"lat": 91, "lon": 0},
        {"lat": 1},
        {"item": ""},
        {"item": "a\0"},
        {"item": "\ud800"},
        {"item": "a" * 1025},
        {"time": -1},
        {"context": {f"n{i}": "v" for i in range(33)}},
        {"context": {"a": 1}},
        {"kind": "undo", "of": 5},
        {"kind": "sharing", "on": "yes"},
        {"kind": "sample", "sensor": "s", "data": {"a": [[[[[[1]]]]]]}},
        {"kind": "sample", "sensor": "s", "data": {"a": float("inf")}},
        {"kind": "sample", "sensor": "s", "data": {"a": "x" * 40_000}},
        {"kind": "sample", "sensor": "location", "data": {"lat": 200, "lon": 0}},
    ],
)
def test_a_bad_event_is_refused(change):
    assert parse_event(LIKE).item == "a"
    with pytest.raises(ProtocolError):
        parse_event(LIKE | change)


@given(st.dictionaries(st.sampled_from([*LIKE, "rating", "lat", "lon", "context"]), json_values, max_size=2))
def test_any_event_is_read_or_refused_by_name(change):
    with suppress(ProtocolError):
        assert parse_event(LIKE | change).seq >= 1


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "version"),
        (b"\x02" + zlib.compress(b"{}"), "version"),
        (b"\x01junk", "cannot be read"),
        (b"\x01" + zlib.compress(b" " * 50_000_000), "inflates"),
        (b"\x01" + zlib.compress(b"[" * 900_000), "cannot be read"),
        (messages.encode({"outbox": "a", "first": 1, "last": 2, "events": [{"seq": 3}]}), "seq"),
        (messages.encode({"outbox": "a", "first": 1, "last": 2, "events": [{"seq": 1}, {"seq": 1}]}), "seq"),
        (messages.encode({"outbox": "a", "first": 1, "last": 2, "events": [{}] * 1001}), "up to 1000"),
    ],
    ids=range(8),
)
def test_a_bad_batch_is_refused(payload, cause):
    with pytest.raises(ProtocolError, match=cause):
        Batch.decode(payload)


def test_a_token_survives_a_mail_program():
    text = TOKEN.encode()
    assert Token.decode(f" {text[:40]}\r\n{text[40:]}\n") == TOKEN


def test_a_cut_or_mistyped_token_is_refused():
    text = TOKEN.encode()
    for at in range(len(text) - 1):
        for spoilt in (text[:at], text[:at] + ("A" if text[at] != "A" else "B") + text[at + 1 :]):
            with pytest.raises(ProtocolError):
                Token.decode(spoilt)


def test_a_damaged_bundle_is_never_misread(tmp_path):
    path, parts = tmp_path / "bundle", {"model": b"m" * 20, "catalogue": b"c" * 20, "profile": b"p" * 20}
    write_bundle(path, **parts)
    assert read_bundle(path) == (parts, {})
    good = path.read_bytes()
    for at in range(len(good)):
        for spoilt in (good[:at], good[:at] + bytes([good[at] ^ 0xFF]) + good[at + 1 :]):
            path.write_bytes(spoilt)
            with suppress(ReleaseError):
                assert read_bundle(path)[0] == parts
