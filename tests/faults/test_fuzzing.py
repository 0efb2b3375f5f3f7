"""Whatever a reader is given, it gives a result or an error of ours. `POCKETREC_TEST_EXAMPLES=5000` looks harder."""

import base64
import json
import os
import zipfile
import zlib
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.rows import READERS
from pocketrec_server.store import devices
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.bundle import read_bundle
from pocketrec_shared.release.delta import apply_delta, make_delta
from pocketrec_shared.release.part import Part, digest
from pocketrec_shared.sync import messages
from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.token import Token
from tests.importing.test_formats import SAME, read
from tests.sync.test_ingest import NOW, like, rig  # noqa: F401

thoroughly = settings(max_examples=int(os.environ.get("POCKETREC_TEST_EXAMPLES", 150)))
AWKWARD = [
    None,
    True,
    [],
    {},
    -1,
    0,
    2**31,
    2**63,
    10**30,
    1e308,
    float("nan"),
    float("inf"),
    "",
    "\0",
    "\ud800",
    "x" * 2000,
    "O",
    "V0",
]
values = st.recursive(
    st.sampled_from(AWKWARD) | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


def paths(document):
    keys = list(document) if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else []
    return [path for key in keys for path in [(key,), *((key, *rest) for rest in paths(document[key]))]]


@st.composite
def changed(draw, document):
    """With one value, at any depth, replaced or taken out."""
    *parents, key = draw(st.sampled_from(paths(document)))
    parent = reduce(getitem, parents, copy := deepcopy(document))
    parent[key] = draw(st.sampled_from([..., *AWKWARD]) if draw(st.booleans()) else values)
    if parent[key] is ...:
        del parent[key]
    return copy


@st.composite
def spoilt(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        content = content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.integers(0, 4)) :]
    return content


def wire(message):
    return bytes([messages.PROTOCOL_VERSION]) + zlib.compress(json.dumps(message).encode())


EVENTS = [
    like(2, rating=4, lat=60, lon=25, context={"weather": "rain"}),
    {"seq": 2, "time": NOW, "kind": "sample", "offset": 0, "sensor": "location", "data": {"lat": 60, "lon": 25}},
    {"seq": 2, "time": NOW, "kind": "undo", "of": 1},
    {"seq": 2, "time": NOW, "kind": "sharing", "on": True},
    {"seq": 2, "time": NOW, "kind": "shown", "items": {"a": 2}},
]
STATUS = {"queued": 1, "dropped": {"feedback": 1}, "release": {"model": "m"}, "release_error": "e", "boot": "b"}
STATUS |= {"release_failed": {"model": "n", "offer": "o"}, "clock_error_s": 1, "faults": {"gps": "off"}}


@thoroughly
@given(st.sampled_from(EVENTS).flatmap(changed))
def test_any_event_is_acknowledged_and_spoils_none_beside_it(rig, event):  # noqa: F811
    device = rig.device("ann")
    batch = {"outbox": device, "first": 1, "last": 3, "events": [event | {"seq": 2}, like(3)]}
    assert rig.ingest.answer(device, "events", wire(batch))["type"] == "ack"
    assert 3 in rig.stored(device)


@thoroughly
@given(
    st.tuples(st.just("status"), changed({"nonce": "n", "outbox": "o", "status": STATUS}).map(wire))
    | st.tuples(st.just("events"), changed({"outbox": "o", "first": 1, "last": 2, "events": EVENTS[:1]}).map(wire))
    | st.tuples(st.sampled_from(["events", "status"]), spoilt(wire({"nonce": "n", "status": {}})))
)
def test_any_message_gets_an_answer_and_leaves_the_device_showable(rig, message):  # noqa: F811
    device = rig.device("ann")
    answer = messages.decode(messages.encode(rig.ingest.answer(device, *message)))
    assert answer["type"] in ("ack", "hello", "refused") and "cannot store" not in answer.get("reason", "")
    with rig.store.read() as connection:
        assert all(fault.encode() for fault in devices.find_device(connection, device).faults)


@thoroughly
@given(st.text() | st.text().map("pr1_".__add__) | st.binary(max_size=80))
def test_any_token_is_read_or_refused(drawn):
    if isinstance(drawn, bytes):  # With a right checksum, so that what lies behind that is reached.
        drawn = "pr1_" + base64.urlsafe_b64encode(zlib.crc32(drawn).to_bytes(4) + drawn).decode()
    with suppress(ProtocolError):
        token = Token.decode(drawn)
        assert Token.decode(token.encode()) == token


PART = Part("catalogue", {"items": 3}, {"a": np.arange(40, dtype=np.int32), "b": np.ones((2, 3), np.float32)})
NEXT = Part("catalogue", {"items": 4}, {**PART.arrays, "a": np.arange(44, dtype=np.int32)})


def with_changed_header(part):
    plain = part.plain()
    end = 12 + int.from_bytes(plain[8:12], "little")

    def shipped(header):
        text = json.dumps(header).encode()
        return zlib.compress(plain[:8] + len(text).to_bytes(4, "little") + text + plain[end:], wbits=31)

    return changed(json.loads(plain[12:end])).map(shipped)


@thoroughly
@given(with_changed_header(PART) | spoilt(PART.shipped()))
def test_any_part_is_refused_or_can_be_stored(shipped):
    with suppress(ReleaseError):
        part = Part.from_shipped(shipped)
        assert isinstance(part.meta, dict) and Part.from_shipped(part.shipped()).plain() == part.plain()


@thoroughly
@given(with_changed_header(Part.from_shipped(make_delta(PART, NEXT))))
def test_any_update_is_refused_or_gives_the_right_part(delta):
    with suppress(ReleaseError):
        assert apply_delta(PART, delta).plain() == NEXT.plain()


@thoroughly
@given(changed({"format": 1, "parts": {"model": digest(b"m"), "catalogue": digest(b"c")}, "about": {"kiosk": True}}))
def test_any_index_of_a_bundle_is_refused_or_gives_the_right_parts(tmp_path_factory, index):
    path = tmp_path_factory.getbasetemp() / "fuzzed.pack"
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in {"bundle.json": json.dumps(index), "model": b"m", "catalogue": b"c"}.items():
            archive.writestr(name, member)
    with suppress(ReleaseError):
        assert read_bundle(path)[0] == {"model": b"m", "catalogue": b"c"}


FILES = [content.encode() if isinstance(content, str) else content for content in SAME.values()]


@thoroughly
@given(st.sampled_from(FILES).flatmap(spoilt), st.sampled_from(["events", "items"]))
def test_any_file_is_read_or_refused(content, kind):
    with suppress(TableError):
        assert not read(content, READERS[kind])["item"].has_nulls()
