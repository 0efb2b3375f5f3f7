"""The job that compares models on the stored data, and keeps the report."""

import time
from collections.abc import Callable

from pocketrec_server.importing.datasets import stored_dataset
from pocketrec_server.learning.evaluation.plan import Plan
from pocketrec_server.learning.evaluation.run import DEFAULT_MODELS, run
from pocketrec_server.store.database import Store
from pocketrec_server.store.evaluations import add_evaluation
from pocketrec_server.store.jobs import Job


def evaluate_and_keep(store: Store, job: Job, progress: Callable[[str, float], None]) -> str:
    names = job.settings["models"] or DEFAULT_MODELS
    plan = Plan(**job.settings["plan"])
    report = run(stored_dataset(store), names, plan, progress)
    files = {"json": report.json(), "csv": report.csv(), "html": report.html()}
    with store.write() as connection:
        add_evaluation(connection, job.id, job.settings, files, int(time.time()))
    failed = [f" {name} failed: {result.error}" for name, result in report.results.items() if result.error]
    return f"Compared {len(report.results)} models.{''.join(failed)}"
