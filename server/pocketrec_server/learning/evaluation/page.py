"""A report as one web page. Its plots are SVG, laid out here and drawn by the template."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import jinja2
import numpy as np

from pocketrec_server.learning.evaluation.axis import Axis
from pocketrec_server.learning.evaluation.findings import direction
from pocketrec_server.learning.evaluation.measures import RATING_METRICS, Figure
from pocketrec_server.learning.evaluation.report import Report, number

#: Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")
DASHES = ("none", "7 3", "2 3", "10 3 2 3")


@dataclass(frozen=True)
class Intervals:
    title: str
    #: A label, a figure, and 1, 0 or -1 for better, neither or worse.
    rows: list[tuple[str, Figure, int]]
    signed: bool

    @property
    def x(self) -> Axis:
        ends = [end for _, figure, _ in self.rows for end in figure[:3] if end is not None]
        return Axis.over([*ends, 0] if self.signed else ends)


@dataclass(frozen=True)
class Lines:
    title: str
    x_label: str
    y_label: str
    #: By model.
    points: Mapping[str, list[tuple[float, float]]]

    @property
    def axes(self) -> list[Axis]:
        return [Axis.over([0, *(p[axis] for line in self.points.values() for p in line)]) for axis in (0, 1)]


def render(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    styles = {
        name: (COLOURS[place % len(COLOURS)], DASHES[place // len(COLOURS) % len(DASHES)])
        for place, name in enumerate(report.results)
    }
    plots = {"intervals": list(_intervals(report)), "lines": list(_lines(report))}
    return templates.get_template("report.html").render(report=report, styles=styles, number=number, **plots)


def _intervals(report: Report) -> Iterator[Intervals]:
    for metric in report.main_metrics:
        found = [
            (name, r.figures["all"][metric], 0) for name, r in report.results.items() if metric in r.figures["all"]
        ]
        lower = metric in RATING_METRICS
        found.sort(key=lambda row: row[1].value, reverse=not lower)
        yield Intervals(f"{metric}: {'lower' if lower else 'higher'} is better", found, signed=False)
        differences = [
            (
                d.model if d.model.startswith(f"{d.against} (") else f"{d.model} - {d.against}",
                d.figure,
                direction(metric, d.figure),
            )
            for d in report.differences
            if (d.metric, d.group) == (metric, "all")
        ]
        if differences:
            yield Intervals(f"{metric}: differences, paired by user", differences, signed=True)


def _lines(report: Report) -> Iterator[Lines]:
    lengths = sorted(report.plan["k"])
    for metric in ("precision", "recall", "diversity") if len(lengths) > 1 else ():
        points = {
            name: [(k, figures[key].value) for k in lengths if (key := f"{metric}@{k}") in figures]
            for name, figures in ((name, result.figures["all"]) for name, result in report.results.items())
        }
        if any(points.values()):
            yield Lines(
                f"{metric.capitalize()} by length of list", "length", metric, {n: p for n, p in points.items() if p}
            )
    for task, subject in {"rating": "predicted ratings", "ranking": "lists"}.items():
        curves = {name: result.curves[task] for name, result in report.results.items() if task in result.curves}
        for title, x, y in [("ROC", "false_positive_rate", "recall"), ("Precision and recall", "recall", "precision")]:
            points = {name: np.column_stack([curve[x], curve[y]]).tolist() for name, curve in curves.items()}
            if any(points.values()):
                yield Lines(f"{title} of {subject}", x.replace("_", " "), y, points)
