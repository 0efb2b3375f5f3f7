"""The reports of evaluations that ran as jobs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import delete, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import evaluations

Form = Literal["json", "csv", "html"]
KEPT_EVALUATIONS = 20
_NEWEST = evaluations.c.id.desc()


@dataclass(frozen=True)
class Evaluation:
    #: Its job's.
    id: int
    created_s: int
    settings: Mapping[str, Any]
    report: Mapping[str, Any]


def add_evaluation(
    connection: Connection, job_id: int, settings: Mapping[str, Any], files: Mapping[str, str], now_s: int
) -> None:
    """`files` has the report in each form."""
    connection.execute(evaluations.insert().values(id=job_id, created_s=now_s, settings=settings, **files))
    kept = select(evaluations.c.id).order_by(_NEWEST).limit(KEPT_EVALUATIONS)
    connection.execute(delete(evaluations).where(evaluations.c.id.not_in(kept)))


def recent_evaluations(connection: Connection) -> list[Evaluation]:
    rows = connection.execute(select(*evaluations.c[("id", "created_s", "settings", "json")]).order_by(_NEWEST))
    return [Evaluation(number, created_s, settings, json.loads(text)) for number, created_s, settings, text in rows]


def evaluation_file(connection: Connection, evaluation_id: int, form: Form) -> str | None:
    text: str | None = connection.scalar(select(evaluations.c[form]).where(evaluations.c.id == evaluation_id))
    return text
