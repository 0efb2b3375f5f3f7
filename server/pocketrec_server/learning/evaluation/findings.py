"""From the models' showings to a report: the figures, the differences, and what they mean in words."""

from dataclasses import asdict
from typing import Any

from pocketrec_server.learning.evaluation.entries import BASELINES, Entry
from pocketrec_server.learning.evaluation.measures import RATING_METRICS, Figure, Measure
from pocketrec_server.learning.evaluation.plan import Plan
from pocketrec_server.learning.evaluation.report import GROUPS, Difference, Report, Result

Measures = dict[tuple[str, str], Measure]


def main_metric(plan: Plan, rated: bool, ranked: bool) -> str:
    """What a model is tuned on and compared by, given which of its outputs are judged."""
    if plan.metric and (ranked if "@" in plan.metric else rated):
        return plan.metric
    return "rmse" if rated else f"ndcg@{plan.k[0]}"


def report(entries: list[Entry], plan: Plan, facts: dict[str, Any]) -> Report:
    measures = {entry.name: entry.measures() for entry in entries}
    metrics = dict.fromkeys(main_metric(plan, *outputs) for outputs in ((True, False), (False, True)))
    results, differences, sentences = {}, [], []
    for entry in entries:
        own = measures[entry.name]
        numbers, curves = entry.numbers_and_curves()
        figures: dict[str, dict[str, Figure]] = {}
        for (metric, group), measure in own.items():
            figures.setdefault(group, {})[metric] = measure.figure()
        figures["all"] = figures.get("all", {}) | numbers
        results[entry.name] = Result(figures, curves, entry.settings, entry.error)
        if entry.error:
            sentences.append(f"{entry.name} failed: {entry.error}")
        for metric in metrics:
            other = entry.label if entry.change else _best_baseline(measures, metric)
            if (
                entry.label in BASELINES
                or other is None
                or not all((metric, "all") in m for m in (own, measures[other]))
            ):
                continue
            differences += [
                Difference(entry.name, other, name, group, measure.minus(measures[other][name, group]))
                for (name, group), measure in own.items()
                if ("@" in name) == ("@" in metric) and (name, group) in measures[other]
            ]
            sentences.append(_verdict(entry, other, metric, own[metric, "all"].minus(measures[other][metric, "all"])))
    measured = [metric for metric in metrics if any((metric, "all") in found for found in measures.values())]
    return Report(facts, asdict(plan), measured, results, differences, sentences, measures)


def _best_baseline(measures: dict[str, Measures], metric: str) -> str | None:
    found = [name for name in BASELINES if (metric, "all") in measures.get(name, {})]
    pick = min if metric in RATING_METRICS else max
    return pick(found, key=lambda name: measures[name][metric, "all"].figure().value, default=None)


def direction(metric: str, difference: Figure) -> int:
    """1 for better, -1 for worse, and 0 where the interval does not rule out that there is no difference."""
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return 0
    return 1 if (difference.value < 0) == (metric in RATING_METRICS) else -1


def comparison(report: Report, model: str, against: str, metric: str, group: str = "all") -> str:
    among = "" if group == "all" else f" for {GROUPS[group]}"
    return _compared(model, against + among, metric, report.difference(model, against, metric, group))


def _compared(model: str, against: str, metric: str, difference: Figure) -> str:
    relation = {1: "beats", 0: "is not measurably different from", -1: "is worse than"}[direction(metric, difference)]
    return f"{model} {relation} {against}: {metric} {difference.text(signed=True)}."


def _verdict(entry: Entry, other: str, metric: str, difference: Figure) -> str:
    if entry.change is None:
        return _compared(entry.name, f"{other}, the best baseline", metric, difference)
    signal = entry.change.signal
    effects = (
        ("helps", "does not measurably help", "hurts")
        if signal != "tags"
        else ("help", "do not measurably help", "hurt")
    )
    compared = f", compared with shuffled {signal}" if entry.change.shuffled else ""
    evidence = f"with {entry.change}, {metric} moves by {difference.text(signed=True)}"
    return f"{signal.capitalize()} {effects[direction(metric, difference) + 1]} {entry.label}{compared}: {evidence}."
