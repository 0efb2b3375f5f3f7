"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("login_epoch", sa.Integer(), nullable=False),
        sa.Column("read_only", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_accounts"),
    )
    op.create_table(
        "actions",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("time_s", sa.BigInteger(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_actions"),
    )
    op.create_table(
        "api_tokens",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_api_tokens"),
        sa.UniqueConstraint("secret_hash", name="uq_api_tokens_secret_hash"),
    )
    op.create_table(
        "arrivals",
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("imported", sa.BigInteger(), nullable=False),
        sa.Column("from_devices", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", name="pk_arrivals"),
    )
    op.create_table(
        "catalogues",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_catalogues"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("csv", sa.Text(), nullable=False),
        sa.Column("html", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("user_id", sa.Integer()),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text()),
        sa.Column("rating", sa.Double()),
        sa.Column("count", sa.Double()),
        sa.Column("time_s", sa.BigInteger()),
        sa.Column("utc_offset_s", sa.Integer()),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("context", sa.Text()),
        sa.Column("device_id", sa.Text()),
        sa.Column("outbox", sa.Text()),
        sa.Column("seq", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_user_id", "events", ["user_id"], unique=False)
    op.create_index(
        "uq_events_device_key",
        "events",
        ["device_id", "outbox", "seq"],
        unique=True,
        sqlite_where=sa.text("device_id IS NOT NULL"),
        postgresql_where=sa.text("device_id IS NOT NULL"),
    )
    op.create_table(
        "facts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_facts"),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("description", sa.Text()),
        sa.Column("category", sa.Text()),
        sa.Column("tags", sa.Text()),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("price", sa.Double()),
        sa.Column("opening_hours", sa.Text()),
        sa.Column("timezone", sa.Text()),
        sa.Column("app_class", sa.Text()),
        sa.Column("min_kbps", sa.Double()),
        sa.Column("min_memory_mb", sa.Double()),
        sa.Column("pick", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("hidden", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("withheld", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_items"),
        sa.UniqueConstraint("name", name="uq_items_name"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("started_s", sa.BigInteger()),
        sa.Column("finished_s", sa.BigInteger()),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_state", "jobs", ["state"], unique=False)
    op.create_table(
        "ledger",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("time_s", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ledger"),
    )
    op.create_index("ix_ledger_subject", "ledger", ["subject"], unique=False)
    op.create_table(
        "models",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("withdrawals", sa.Text()),
        sa.Column("last_event_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "result_totals",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown", sa.BigInteger(), nullable=False),
        sa.Column("chosen", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "key", name="pk_result_totals"),
    )
    op.create_table(
        "results",
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("release_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("shown", sa.BigInteger(), nullable=False),
        sa.Column("chosen", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("device_id", "item_id", "release_id", name="pk_results"),
    )
    op.create_index("ix_results_item_id", "results", ["item_id"], unique=False)
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("shares", sa.Boolean()),
        sa.Column("shares_s", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("name", name="uq_users_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "api_replies",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request_hash", sa.Text(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["token"], ["api_tokens.name"], name="fk_api_replies_token", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("token", "key", name="pk_api_replies"),
    )
    op.create_index("ix_api_replies_created_s", "api_replies", ["created_s"], unique=False)
    op.create_table(
        "closures",
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("from_s", sa.BigInteger(), nullable=False),
        sa.Column("until_s", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_closures_item_id"),
        sa.PrimaryKeyConstraint("item_id", "from_s", "until_s", name="pk_closures"),
    )
    op.create_table(
        "devices",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer()),
        sa.Column("name", sa.Text()),
        sa.Column("certificate", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("enrolled_s", sa.BigInteger(), nullable=False),
        sa.Column("revoked_s", sa.BigInteger()),
        sa.Column("last_seen_s", sa.BigInteger()),
        sa.Column("status", sa.JSON(none_as_null=True)),
        sa.Column("context_names", sa.JSON(none_as_null=True)),
        sa.Column("running_model", sa.Text()),
        sa.Column("running_release", sa.Integer()),
        sa.Column("group", sa.Text()),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("timezone", sa.Text()),
        sa.Column("edited_s", sa.BigInteger()),
        sa.Column("troubled", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("boots", sa.JSON(none_as_null=True)),
        sa.Column("cloned_s", sa.BigInteger()),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_devices_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_devices"),
        sa.UniqueConstraint("token_hash", name="uq_devices_token_hash"),
    )
    op.create_index("ix_devices_edited_s", "devices", ["edited_s"], unique=False)
    op.create_index("ix_devices_user_id", "devices", ["user_id"], unique=False)
    op.create_table(
        "profiles",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_profiles_model_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_profiles_user_id"),
        sa.PrimaryKeyConstraint("model_id", "user_id", name="pk_profiles"),
    )
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), server_default="current", nullable=False),
        sa.Column("state_s", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("groups", sa.JSON(none_as_null=True)),
        sa.Column("share", sa.Double(), server_default="0", nullable=False),
        sa.Column("automatic", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_releases_model_id"),
        sa.PrimaryKeyConstraint("id", name="pk_releases"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tags",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_tags_item_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_tags_user_id"),
        sa.PrimaryKeyConstraint("user_id", "item_id", "tag", name="pk_tags"),
    )
    op.create_table(
        "trust",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("trusted_id", sa.Integer(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("imported", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("accepted", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(["trusted_id"], ["users.id"], name="fk_trust_trusted_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_trust_user_id"),
        sa.PrimaryKeyConstraint("user_id", "trusted_id", name="pk_trust"),
    )
    op.create_table(
        "trust_requests",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("asked", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_trust_requests_user_id"),
        sa.PrimaryKeyConstraint("user_id", "asked", name="pk_trust_requests"),
    )
    op.create_index("ix_trust_requests_asked", "trust_requests", ["asked"], unique=False)
    op.create_table(
        "installs",
        sa.Column("release_id", sa.Integer(), nullable=False),
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("drawn", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_installs_device_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["release_id"], ["releases.id"], name="fk_installs_release_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("release_id", "device_id", name="pk_installs"),
    )
    op.create_index("ix_installs_device_id", "installs", ["device_id"], unique=False)
    op.create_table(
        "invites",
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer()),
        sa.Column("name", sa.Text()),
        sa.Column("expires_s", sa.BigInteger(), nullable=False),
        sa.Column("device_id", sa.Text()),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_invites_device_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_invites_user_id"),
        sa.PrimaryKeyConstraint("secret_hash", name="pk_invites"),
    )
    op.create_table(
        "quarantine",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("received_s", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text()),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_quarantine_device_id"),
        sa.PrimaryKeyConstraint("id", name="pk_quarantine"),
    )
    op.create_table(
        "receipts",
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("outbox", sa.Text(), nullable=False),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_receipts_device_id"),
        sa.PrimaryKeyConstraint("device_id", "outbox", "first", name="pk_receipts"),
    )
    op.create_index("ix_receipts_outbox", "receipts", ["outbox"], unique=False)
    op.create_table(
        "samples",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("time_s", sa.BigInteger(), nullable=False),
        sa.Column("utc_offset_s", sa.Integer()),
        sa.Column("sensor", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON()),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_samples_device_id"),
        sa.PrimaryKeyConstraint("id", name="pk_samples"),
    )
    op.create_index("ix_samples_device_time", "samples", ["device_id", "time_s"], unique=False)
    op.create_table(
        "trackers",
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("visits", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("memory", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_trackers_device_id"),
        sa.PrimaryKeyConstraint("device_id", name="pk_trackers"),
    )
    op.create_table(
        "undos",
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("outbox", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_undos_device_id"),
        sa.PrimaryKeyConstraint("device_id", "outbox", "seq", name="pk_undos"),
    )
