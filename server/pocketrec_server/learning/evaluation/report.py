"""The outcome of an evaluation, and its forms: a table, CSV, JSON and a web page."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pocketrec_server.learning.evaluation.measures import LIST_METRICS, RATING_METRICS, Figure, Measure
from pocketrec_server.learning.evaluation.plan import EvaluationError

#: The layout of `Report.json`. It goes up when a key changes its meaning or goes.
FORMAT_VERSION = 1
GROUPS = {"all": "all held-out events", "new": "new items", "repeat": "repeated items", "cold": "cold users"}
_CSV_COLUMNS = (
    "model",
    "group",
    "metric",
    *Figure._fields,
    "against",
    "difference",
    "difference_low",
    "difference_high",
    "error",
)


@dataclass(frozen=True)
class Result:
    #: By group, and then by metric.
    figures: dict[str, dict[str, Figure]]
    #: By task: `false_positive_rate`, `recall` and `precision` along the curve.
    curves: dict[str, dict[str, list[float]]]
    #: For each fold.
    settings: list[dict[str, Any]]
    error: str | None


class Difference(NamedTuple):
    """`model` less `against`: the best baseline or, where a signal was changed, the model as it is."""

    model: str
    against: str
    metric: str
    group: str
    figure: Figure


class Table(NamedTuple):
    title: str
    metrics: list[str]
    #: By model.
    rows: dict[str, list[Figure | None]]


@dataclass(frozen=True)
class Report:
    facts: dict[str, Any]
    plan: dict[str, Any]
    #: The metrics that the findings go by: one for predictions, one for lists.
    main_metrics: list[str]
    results: dict[str, Result]
    differences: list[Difference]
    findings: list[str]
    measures: dict[str, dict[tuple[str, str], Measure]] = field(repr=False)

    def figure(self, model: str, metric: str, group: str = "all") -> Figure:
        try:
            return self.results[model].figures[group][metric]
        except KeyError:
            raise EvaluationError(f"this report has no {metric} of {model} for the group {group!r}") from None

    def difference(self, model: str, against: str, metric: str, group: str = "all") -> Figure:
        """`model` less `against`, paired by user."""
        try:
            return self.measures[model][metric, group].minus(self.measures[against][metric, group])
        except KeyError:
            raise EvaluationError(f"this report cannot compare {model} with {against} by {metric} ({group})") from None

    def method(self) -> list[str]:
        """What was done, in sentences."""
        facts, plan = self.facts, self.plan
        split = "your own" if facts["own_split"] else plan["split"]
        lines = [
            f"{facts['events']:,} events, {facts['users']:,} users, {facts['items']:,} items.",
            f"Split: {split}. Folds: {facts['folds']}. Held out: {facts['held_out']:,} events. Seed: {plan['seed']}.",
        ]
        if facts["lists"]:
            sample = f", sampled from {facts['lists'] + facts['lists_left_out']:,}" if facts["lists_left_out"] else ""
            per = "user and context" if plan["per"] == "context" else "user"
            known = "known items included" if plan["repeats"] else "less the user's known items"
            least = "" if plan["threshold"] is None else f" A rating is relevant from {plan['threshold']:g}."
            lines.append(f"{facts['lists']:,} lists{sample}, one per {per}, of the whole catalogue, {known}.{least}")
        tuned = f"Each model tried up to {plan['tune']} settings on validation data."
        return [*lines, tuned if plan["tune"] > 1 else "No model was tuned."]

    def tables(self, only: Sequence[str] = ()) -> Iterator[Table]:
        """The figures, with a row for each model that has any. `only` names metrics, without their `@k`."""
        layouts = [("Predicted ratings", [*RATING_METRICS, "pair_coverage"])]
        lengths = sorted(self.plan["k"])
        if len(lengths) == 1:
            layouts.append(("Lists", [f"{name}@{lengths[0]}" for name in LIST_METRICS]))
        else:
            layouts += [(f"Lists by {name}", [f"{name}@{k}" for k in lengths]) for name in LIST_METRICS]
        titled = [(f"{title}: {GROUPS[group]}", group, metrics) for title, metrics in layouts for group in GROUPS]
        breadth = [f"{name}@{k}" for name in ("diversity", "catalogue_coverage") for k in lengths]
        areas = [f"{task}_{area}" for task in ("rating", "ranking") for area in ("roc_auc", "average_precision")]
        titled += [
            ("Diversity and coverage", "all", [*breadth, "user_coverage"]),
            ("Areas under the curves", "all", areas),
            ("Cost", "all", ["train_s", "model_bytes", "profile_bytes"]),
        ]
        for title, group, metrics in titled:
            found = {name: result.figures.get(group, {}) for name, result in self.results.items()}
            wanted = [metric for metric in metrics if not only or metric.partition("@")[0] in only]
            present = [metric for metric in wanted if any(metric in figures for figures in found.values())]
            rows = {name: [figures.get(metric) for metric in present] for name, figures in found.items()}
            # With nothing repeated, the new items are all the items.
            if present and (
                group != "new" or any(present[0] in r.figures.get("repeat", ()) for r in self.results.values())
            ):
                yield Table(title, present, {name: row for name, row in rows.items() if any(row)})

    def settings(self) -> dict[str, str]:
        """Each model's settings as `--model` takes them. Where folds chose differently, each value is given."""

        def spelt(folds: list[dict[str, Any]], key: str) -> str:
            return f"{key}={' or '.join(dict.fromkeys(str(fold[key]).lower() for fold in folds))}"

        chosen = {name: r.settings for name, r in self.results.items() if r.settings and r.settings[0] and not r.error}
        return {name: ",".join(spelt(folds, key) for key in folds[0]) for name, folds in chosen.items()}

    def table(self, only: Sequence[str] = ()) -> str:
        """For a terminal."""
        blocks = ["\n".join(self.method())]
        for title, metrics, rows in self.tables(only):
            lines = [["model", *metrics]]
            lines += [[name, *map(number, metrics, row, strict=True)] for name, row in rows.items()]
            first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
            aligned = (
                "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths, strict=True)]) for line in lines
            )
            blocks.append("\n".join([title, *aligned]))
        if self.plan["tune"] > 1:
            blocks.append(
                "\n".join(["Settings chosen", *(f"{name}: {text}" for name, text in self.settings().items())])
            )
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.findings)]))

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each model, group and metric, and for each model that failed: ready for a data frame."""
        differences = {(d.model, d.group, d.metric): (d.against, *d.figure[:3]) for d in self.differences}
        rows: list[tuple[Any, ...]] = [
            (name, group, metric, *figure, *differences.get((name, group, metric), [None] * 4), None)
            for name, result in self.results.items()
            for group, figures in result.figures.items()
            for metric, figure in figures.items()
        ]
        blanks = [None] * (len(_CSV_COLUMNS) - 2)
        rows += [(name, *blanks, result.error) for name, result in self.results.items() if result.error]
        return [dict(zip(_CSV_COLUMNS, row, strict=True)) for row in rows]

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, _CSV_COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows())
        return text.getvalue()

    def json(self) -> str:
        models = {
            name: vars(result)
            | {"figures": {g: {m: f._asdict() for m, f in figures.items()} for g, figures in result.figures.items()}}
            for name, result in self.results.items()
        }
        differences = [d._asdict() | {"figure": d.figure._asdict()} for d in self.differences]
        whole = {"format": FORMAT_VERSION, "data": self.facts, "plan": self.plan, "findings": self.findings}
        return json.dumps(whole | {"models": models, "differences": differences}, indent=1, default=str)

    def html(self) -> str:
        """One page that needs no other file and runs no script."""
        from pocketrec_server.learning.evaluation.page import render

        return render(self)

    def save(self, folder: str | Path, name: str = "report") -> None:
        """Write `report.html`, `report.csv` and `report.json`."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for suffix, text in {"html": self.html(), "csv": self.csv(), "json": self.json()}.items():
            Path(folder, f"{name}.{suffix}").write_text(text, encoding="utf-8")


def number(metric: str, figure: Figure | None) -> str:
    if figure is None:
        return ""
    return (
        f"{figure.value:,.0f}" if metric.endswith("_bytes") else f"{figure.value:.{3 if metric.endswith('_s') else 4}f}"
    )
