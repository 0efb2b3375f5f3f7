"""The tables as they are today. A change here needs a migration, and a new `database.SCHEMA_VERSION`.

Users and items have two ids: `name`, the operator's opaque text, and `id`, the number that other tables refer to.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows by itself only for a key whose type is spelled INTEGER.
_Serial = BigInteger().with_variant(Integer(), "sqlite")


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


def _outbox_key() -> list[Column[Any]]:
    return [
        Column("device_id", Text, ForeignKey("devices.id"), primary_key=True),
        Column("outbox", Text, primary_key=True),
    ]


users = Table(
    "users",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # Whether what this person did counts for those who trust them. None, where they never said, is no, except along
    # imported trust.
    Column("shares", Boolean),
    # When they said so.
    Column("shares_s", BigInteger),
    sqlite_autoincrement=True,
)

# `id` is the item's index in every release, so it counts from 0 with no gaps, and no row is ever deleted.
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("title", Text),
    Column("description", Text),
    Column("category", Text),
    # Joined by "|".
    Column("tags", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("price", Double),
    Column("opening_hours", Text),
    Column("timezone", Text),
    Column("app_class", Text),
    Column("min_kbps", Double),
    Column("min_memory_mb", Double),
    _flag("pick"),
    _flag("hidden"),
    _flag("withheld"),
)

closures = Table(
    "closures",
    metadata,
    Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
    Column("from_s", BigInteger, primary_key=True),
    Column("until_s", BigInteger, primary_key=True),
)

trust = Table(
    "trust",
    metadata,
    Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
    Column("trusted_id", Integer, ForeignKey("users.id"), primary_key=True),
    Column("weight", Double, nullable=False),
    # An imported edge counts as shared, unless the trusted person has said no.
    _flag("imported"),
    # The trusted person agreed to share with this one, and has not stopped sharing since.
    _flag("accepted"),
)

# `asked` is a name, known or not, so that asking tells nothing of who exists.
trust_requests = Table(
    "trust_requests",
    metadata,
    Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
    Column("asked", Text, primary_key=True, index=True),
)

tags = Table(
    "tags",
    metadata,
    Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
    Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
    Column("tag", Text, primary_key=True),
)

devices = Table(
    "devices",
    metadata,
    # The common name of its certificate.
    Column("id", Text, primary_key=True),
    # None for a kiosk.
    Column("user_id", Integer, ForeignKey("users.id"), index=True),
    Column("name", Text),
    # PEM. Empty for a phone, which shows a token instead.
    Column("certificate", Text),
    Column("token_hash", Text, unique=True),
    Column("enrolled_s", BigInteger, nullable=False),
    Column("revoked_s", BigInteger),
    Column("last_seen_s", BigInteger),
    Column("status", JSON(none_as_null=True)),
    # The names that its events' context has had.
    Column("context_names", JSON(none_as_null=True)),
    # The digest of the model that the device says it has loaded and tested.
    Column("running_model", Text),
    # The number of that model's release, which may have been pruned since.
    Column("running_release", Integer),
    # The operator's own: a group for rollouts, and the position and zone that the device is to use.
    Column("group", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("timezone", Text),
    # Set while the device has yet to be told of an edit.
    Column("edited_s", BigInteger, index=True),
    # From its heartbeats: whether it reports a fault, its latest boots, and when two of them last took turns.
    _flag("troubled"),
    Column("boots", JSON(none_as_null=True)),
    Column("cloned_s", BigInteger),
)

invites = Table(
    "invites",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    # None for a kiosk.
    Column("user_id", Integer, ForeignKey("users.id")),
    Column("name", Text),
    Column("expires_s", BigInteger, nullable=False),
    # Set once it is used.
    Column("device_id", Text, ForeignKey("devices.id")),
)

# No foreign keys: checking them would cost a large import a third of its time, and only `store` writes these numbers.
events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    # None for a kiosk's anonymous visitor.
    Column("user_id", Integer, index=True),
    Column("item_id", Integer, nullable=False),
    Column("action", Text),
    Column("rating", Double),
    # None counts as 1.
    Column("count", Double),
    Column("time_s", BigInteger),
    # None where nothing told the zone: it is then the item's.
    Column("utc_offset_s", Integer),
    Column("lat", Double),
    Column("lon", Double),
    # As `events.encode_context` writes it.
    Column("context", Text),
    # All three are None for an imported event.
    Column("device_id", Text),
    Column("outbox", Text),
    Column("seq", BigInteger),
    Index(
        "uq_events_device_key",
        *("device_id", "outbox", "seq"),
        unique=True,
        sqlite_where=text("device_id IS NOT NULL"),
        postgresql_where=text("device_id IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)

# The ranges of sequence numbers that were committed, of every kind of message. They make each message count once.
receipts = Table(
    "receipts",
    metadata,
    *_outbox_key(),
    Column("first", BigInteger, primary_key=True),
    Column("last", BigInteger, nullable=False),
    Index("ix_receipts_outbox", "outbox"),
)

# An undo deletes its event. One that overtakes its event leaves that event's key here.
undos = Table("undos", metadata, *_outbox_key(), Column("seq", BigInteger, primary_key=True))

# How many events were stored, by the UTC day of their arrival, so that no page has to count `events`.
arrivals = Table(
    "arrivals",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("imported", BigInteger, nullable=False),
    Column("from_devices", BigInteger, nullable=False),
)

# What devices sense between choices.
samples = Table(
    "samples",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("device_id", Text, ForeignKey("devices.id"), nullable=False),
    Column("time_s", BigInteger, nullable=False),
    Column("utc_offset_s", Integer),
    Column("sensor", Text, nullable=False),
    Column("value", JSON),
    Index("ix_samples_device_time", "device_id", "time_s"),
)

# Messages that were acknowledged but not accepted.
quarantine = Table(
    "quarantine",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("device_id", Text, ForeignKey("devices.id"), nullable=False),
    Column("received_s", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    Column("payload", Text),
)

# Parts are stored as they travel. The content comes last, so that reading the other columns never walks through it.
models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_s", BigInteger, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("report", JSON, nullable=False),
    # The fact of that name when its data was read.
    Column("withdrawals", Text),
    # It knows the events up to this one.
    Column("last_event_id", BigInteger, nullable=False, server_default="0"),
    Column("digest", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

catalogues = Table(
    "catalogues",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_s", BigInteger, nullable=False),
    Column("digest", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

profiles = Table(
    "profiles",
    metadata,
    Column("model_id", Integer, ForeignKey("models.id"), primary_key=True),
    Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
    Column("digest", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# Every release runs with the newest catalogue. A model that no release names is invisible.
releases = Table(
    "releases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_s", BigInteger, nullable=False),
    Column("model_id", Integer, ForeignKey("models.id"), nullable=False),
    # See `releases.State`.
    Column("state", Text, nullable=False, server_default="current"),
    Column("state_s", BigInteger, nullable=False, server_default="0"),
    Column("note", Text),
    # Whom a trial is for.
    Column("groups", JSON(none_as_null=True)),
    Column("share", Double, nullable=False, server_default="0"),
    # Whether the server itself takes it from its trial to everybody.
    _flag("automatic"),
    sqlite_autoincrement=True,
)

# The devices that were drawn for a release's trial, and those on which a release failed.
installs = Table(
    "installs",
    metadata,
    Column("release_id", Integer, ForeignKey("releases.id", ondelete="CASCADE"), primary_key=True),
    Column("device_id", Text, ForeignKey("devices.id", ondelete="CASCADE"), primary_key=True, index=True),
    _flag("drawn"),
    Column("error", Text),
)

# How often an item was shown and chosen. The release is 0 where the device had reported none.
results = Table(
    "results",
    metadata,
    Column("device_id", Text, primary_key=True),
    Column("item_id", Integer, primary_key=True, autoincrement=False, index=True),
    Column("release_id", Integer, primary_key=True, autoincrement=False),
    Column("shown", BigInteger, nullable=False),
    Column("chosen", BigInteger, nullable=False),
)

# The sums of `results` by "item", "device" and "release", so that no page has to add them up.
result_totals = Table(
    "result_totals",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("shown", BigInteger, nullable=False),
    Column("chosen", BigInteger, nullable=False),
)

# `id` is that of the job that made it.
evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("created_s", BigInteger, nullable=False),
    Column("settings", JSON, nullable=False),
    *(Column(form, Text, nullable=False) for form in ("json", "csv", "html")),
)

api_tokens = Table(
    "api_tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("secret_hash", Text, nullable=False, unique=True),
    # admin or read
    Column("role", Text, nullable=False),
    Column("created_s", BigInteger, nullable=False),
)

# What the API answered to a request with an Idempotency-Key.
api_replies = Table(
    "api_replies",
    metadata,
    Column("token", Text, ForeignKey("api_tokens.name", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("request_hash", Text, nullable=False),
    Column("created_s", BigInteger, nullable=False, index=True),
    Column("body", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # queued, running, done, failed or cancelled
    Column("state", Text, nullable=False, index=True),
    Column("settings", JSON, nullable=False),
    Column("created_s", BigInteger, nullable=False),
    Column("started_s", BigInteger),
    Column("finished_s", BigInteger),
    Column("progress", Double, nullable=False),
    # The step that it is at, what it made, or why it failed.
    Column("message", Text),
    sqlite_autoincrement=True,
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("password_hash", Text, nullable=False),
    # A login holds only while this is what it was at the time.
    Column("login_epoch", Integer, nullable=False),
    _flag("read_only"),
)

# What was done in the console. It names a person by number only, so that an erasure leaves nothing here.
actions = Table(
    "actions",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("time_s", BigInteger, nullable=False),
    Column("account", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("what", Text, nullable=False),
)

# The entries of the ledger that this database has applied: see `store.ledger`.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time_s", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
)

# Devices that are the OwnTracks app.
trackers = Table(
    "trackers",
    metadata,
    Column("device_id", Text, ForeignKey("devices.id"), primary_key=True),
    Column("password_hash", Text, nullable=False),
    _flag("visits"),
    # The places that it has learned, encrypted under the password, which only the phone holds.
    Column("memory", LargeBinary),
)

# Single values, such as the key that signs the console's cookies.
facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
