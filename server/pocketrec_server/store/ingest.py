"""Storing a device's batch, so that each event counts once however often and in whatever order batches come."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import attrgetter
from typing import Any

from sqlalchemy import Integer, bindparam, delete, or_, select

from pocketrec_server.store.bulk import insert_columns
from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.devices import IS_DEVICE, Device, update_device
from pocketrec_server.store.events import count_arrivals, encode_context
from pocketrec_server.store.names import ensure_items, known_items
from pocketrec_server.store.results import CHOICES, count_results, take_back
from pocketrec_server.store.schema import devices, events, quarantine, receipts, samples, undos, users
from pocketrec_server.store.trust import take_back_consent
from pocketrec_shared.actions import Action
from pocketrec_shared.sync.events import Context, Event, FeedbackEvent, SampleEvent, SharingEvent, ShownEvent, UndoEvent
from pocketrec_shared.sync.messages import Batch

MAX_QUARANTINED_PER_DEVICE = 1000
MAX_QUARANTINED_CHARS = 2000
#: Each name is a column of every export and every training.
MAX_CONTEXT_NAMES_PER_DEVICE = 64
_ACTION_NAMES = {action: action.name.lower() for action in Action}

# Built once, as most batches run them.
_CONTEXT_NAMES = select(devices.c.context_names).where(IS_DEVICE)
_EARLY_UNDOS = select(undos.c.seq).where(
    undos.c.device_id.in_(bindparam("holders")), undos.c.outbox == bindparam("outbox")
)
_RECEIPTS = (
    select(*receipts.c["device_id", "first", "last"])
    .join(devices)
    .where(
        receipts.c.outbox == bindparam("outbox"),
        devices.c.user_id.is_not_distinct_from(bindparam("user", type_=Integer)),
    )
    .order_by(receipts.c.first)
)
_DROP_RECEIPTS = delete(receipts).where(
    *(receipts.c[name] == bindparam(name) for name in ("device_id", "outbox")),
    receipts.c.first.in_(bindparam("firsts")),
)


def store_batch(
    connection: Connection,
    device: Device,
    batch: Batch,
    valid: Sequence[Event],
    invalid: Sequence[tuple[int, str, str]],
    now_s: int,
) -> None:
    """`invalid` holds the sequence number, the reason and the text of each event that goes to quarantine."""
    update_device(connection, device.id, {"last_seen_s": now_s})
    known = _receipts(connection, device, batch.outbox)
    holders = {device.id, *(holder for holder, _, _ in known)}
    overlaps = [(first, last) for _, first, last in known if first <= batch.last and last >= batch.first]
    if overlaps:
        valid = [event for event in valid if not _within(event.seq, overlaps)]
        invalid = [entry for entry in invalid if not _within(entry[0], overlaps)]

    feedback = _only(FeedbackEvent, valid)
    contexts = _encoded_contexts(connection, device, feedback, now_s)
    added = _add_feedback(connection, device, batch.outbox, holders, feedback, contexts)
    removed = _undo(connection, device, batch.outbox, holders, [undo.of for undo in _only(UndoEvent, valid)])
    _count_shown(connection, device, _only(ShownEvent, valid))
    _add_samples(connection, device, _only(SampleEvent, valid))
    for choice in _only(SharingEvent, valid):
        _set_sharing(connection, device, choice, now_s)
    put_in_quarantine(connection, device.id, [(reason, text) for _, reason, text in invalid], now_s)
    _add_receipt(connection, device, batch, [(first, last) for holder, first, last in known if holder == device.id])
    if added != removed:  # Last: every worker needs this row, and holds it until its commit.
        count_arrivals(connection, now_s, from_devices=added - removed)


def received_up_to(connection: Connection, device: Device, outbox: str) -> int:
    """All of the outbox up to this number is here. After a restore it is less than the device was told."""
    reached = 0
    for _, first, last in _receipts(connection, device, outbox):
        if first <= reached + 1:
            reached = max(reached, last)
    return reached


def put_in_quarantine(connection: Connection, device_id: str, entries: Sequence[tuple[str, str]], now_s: int) -> None:
    """Each entry is a reason and the text that came. Only a device's newest are kept."""
    if not entries:
        return
    rows = [
        {"device_id": device_id, "received_s": now_s, "reason": reason, "payload": text[:MAX_QUARANTINED_CHARS]}
        for reason, text in entries
    ]
    connection.execute(quarantine.insert(), rows)
    own = select(quarantine.c.id).where(quarantine.c.device_id == device_id).order_by(quarantine.c.id.desc())
    connection.execute(delete(quarantine).where(quarantine.c.id.in_(own.offset(MAX_QUARANTINED_PER_DEVICE))))


def _receipts(connection: Connection, device: Device, outbox: str) -> Sequence[tuple[str, int, int]]:
    """An outbox outlives a certificate when its owner joins again, so receipts count across that person's devices."""
    return connection.execute(_RECEIPTS, {"outbox": outbox, "user": device.user_id}).all()


def _encoded_contexts(
    connection: Connection, device: Device, feedback: Sequence[FeedbackEvent], now_s: int
) -> dict[Context, str | None]:
    distinct = dict.fromkeys(event.context for event in feedback)
    excess = _excess_names(connection, device, [name for context in distinct for name, _ in context], now_s)
    return {
        context: encode_context({name: value for name, value in context if name not in excess}) for context in distinct
    }


def _excess_names(connection: Connection, device: Device, named: Sequence[str], now_s: int) -> set[str]:
    """The context names that are too many for this device. It leaves a note of them in the quarantine."""
    if not named:
        return set()
    known = connection.scalar(_CONTEXT_NAMES, {"device": device.id}) or []
    allowed = list(dict.fromkeys([*known, *named]))[:MAX_CONTEXT_NAMES_PER_DEVICE]
    if allowed != known:
        update_device(connection, device.id, {"context_names": allowed})
    if excess := set(named).difference(allowed):
        reason = f"a device has up to {MAX_CONTEXT_NAMES_PER_DEVICE} context names: its events were kept without these"
        put_in_quarantine(connection, device.id, [(reason, ", ".join(sorted(excess)))], now_s)
    return excess


def _add_feedback(
    connection: Connection,
    device: Device,
    outbox: str,
    holders: set[str],
    feedback: Sequence[FeedbackEvent],
    contexts: Mapping[Context, str | None],
) -> int:
    if feedback and (undone := set(connection.scalars(_EARLY_UNDOS, {"holders": list(holders), "outbox": outbox}))):
        feedback = [event for event in feedback if event.seq not in undone]
    if not feedback:
        return 0
    item_ids = ensure_items(connection, [event.item for event in feedback], withheld=True)
    columns = _columns(feedback, "rating", "time_s", "utc_offset_s", "lat", "lon", "seq")
    columns |= {
        "item_id": [item_ids[event.item] for event in feedback],
        "action": [_ACTION_NAMES[event.action] for event in feedback],
        "context": [contexts[event.context] for event in feedback],
    }
    sender = {"user_id": device.user_id, "device_id": device.id, "outbox": outbox}
    insert_columns(connection, events, columns | {name: [value] * len(feedback) for name, value in sender.items()})
    chosen = Counter(compress(columns["item_id"], (action in CHOICES for action in columns["action"])))
    count_results(connection, device.id, device.running_release or 0, {}, chosen)
    return len(feedback)


def _undo(connection: Connection, device: Device, outbox: str, holders: set[str], targets: Sequence[int]) -> int:
    if not targets:
        return 0
    named = events.c.device_id.in_(holders), events.c.outbox == outbox, events.c.seq.in_(targets)
    gone = connection.execute(
        delete(events).where(*named).returning(*events.c[("seq", "device_id", "item_id", "action")])
    )
    removed = set()
    for seq, holder, item_id, action in gone.all():
        removed.add(seq)
        if action in CHOICES:
            take_back(connection, holder, item_id)
    if early := [{"device_id": device.id, "outbox": outbox, "seq": seq} for seq in set(targets) - removed]:
        connection.execute(upsert(connection, undos).on_conflict_do_nothing(), early)
    return len(removed)


def _count_shown(connection: Connection, device: Device, lists: Sequence[ShownEvent]) -> None:
    if lists:
        item_ids = known_items(connection, (item for event in lists for item in event.items))
        shown: Counter[int] = Counter()
        for event in lists:
            shown.update({item_ids[item]: times for item, times in event.items.items() if item in item_ids})
        count_results(connection, device.id, device.running_release or 0, shown, {})


def _add_samples(connection: Connection, device: Device, sensed: Sequence[SampleEvent]) -> None:
    if sensed:
        columns = _columns(sensed, "time_s", "utc_offset_s", "sensor") | {"value": [sample.data for sample in sensed]}
        insert_columns(connection, samples, columns | {"device_id": [device.id] * len(sensed)})


def _set_sharing(connection: Connection, device: Device, choice: SharingEvent, now_s: int) -> None:
    """A stop always holds. A start holds unless something was said later, as on another device that synced first."""
    update = users.update().where(users.c.id == device.user_id)
    is_latest = or_(users.c.shares_s.is_(None), users.c.shares_s <= choice.time_s)
    if choice.on:
        update = update.where(is_latest)
    else:
        take_back_consent(connection, device.user_id)
        # A later stop keeps its time, or a start from between the two would overrule it.
        update = update.where(or_(is_latest, users.c.shares.is_not(False)))
    connection.execute(update.values(shares=choice.on, shares_s=min(choice.time_s, now_s)))


def _add_receipt(connection: Connection, device: Device, batch: Batch, own: Sequence[tuple[int, int]]) -> None:
    touching = [(first, last) for first, last in own if first <= batch.last + 1 and last >= batch.first - 1]
    firsts, lasts = zip(*touching, (batch.first, batch.last), strict=True)
    key = {"device_id": device.id, "outbox": batch.outbox}
    if touching:
        connection.execute(_DROP_RECEIPTS, key | {"firsts": firsts})
    connection.execute(receipts.insert(), key | {"first": min(firsts), "last": max(lasts)})


def _columns(some: Sequence[Event], *names: str) -> dict[str, list[Any]]:
    """Without those that are empty throughout: None takes longer to bind than any value."""
    columns = {name: list(map(attrgetter(name), some)) for name in names}
    return {name: values for name, values in columns.items() if any(value is not None for value in values)}


def _within(seq: int, ranges: Sequence[tuple[int, int]]) -> bool:
    return any(first <= seq <= last for first, last in ranges)


def _only[AnEvent: Event](kind: type[AnEvent], mixed: Sequence[Event]) -> list[AnEvent]:
    return [event for event in mixed if type(event) is kind]
