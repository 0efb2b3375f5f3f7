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
        sa.PrimaryKeyConstraint("name", name="pk_accounts"),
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
        "models",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_s", sa.BigInteger(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sqlite_autoincrement=True,
    )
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
        sa.Column("running_model", sa.Text()),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_devices_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_devices"),
        sa.UniqueConstraint("token_hash", name="uq_devices_token_hash"),
    )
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
        sa.Column("catalogue_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["catalogue_id"], ["catalogues.id"], name="fk_releases_catalogue_id"),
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
        sa.ForeignKeyConstraint(["trusted_id"], ["users.id"], name="fk_trust_trusted_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_trust_user_id"),
        sa.PrimaryKeyConstraint("user_id", "trusted_id", name="pk_trust"),
    )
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
        "undos",
        sa.Column("device_id", sa.Text(), nullable=False),
        sa.Column("outbox", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name="fk_undos_device_id"),
        sa.PrimaryKeyConstraint("device_id", "outbox", "seq", name="pk_undos"),
    )
