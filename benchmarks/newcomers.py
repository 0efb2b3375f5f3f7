"""How fast a device learns a person that the model has never met, with no server.

    python -m benchmarks.newcomers FOLDER CHART.svg

A quarter of the people with 20 events or more are taken out of the training data, with their trust. Each starts from
an empty profile, gives their last 0, 1, 5 or 20 events as feedback, and asks their queries. FOLDER is as in
benchmarks.ranking, with times and positions.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.criteria import cases, quality, release
from benchmarks.ranking import repeats
from pocketrec_server.importing.datasets import read_folder
from pocketrec_shared.ranking.query import Feedback, Moment

CHOICES = (0, 1, 5, 20)


def last_events(data, user):
    events = data.events.take(data.events.user == user)
    events = events.take(np.argsort(events.time_s, kind="stable")[-max(CHOICES) :])
    columns = (column.tolist() for column in (events.item, events.lat, events.lon, events.time_s, events.utc_offset_s))
    return [
        Feedback(data.items[item].id, moment=Moment(None if np.isnan(lat) else (lat, lon), time_s, offset_s))
        for item, lat, lon, time_s, offset_s in zip(*columns, strict=True)
    ]


def measure(folder):
    data = read_folder(folder)
    newcomers = np.flatnonzero(np.bincount(data.events.user) >= max(CHOICES))[::4]
    events = data.events.take(~np.isin(data.events.user, newcomers))
    trust = data.trust.take(~np.isin(data.trust.user, newcomers) & ~np.isin(data.trust.trusted, newcomers))
    _, ranker = release(replace(data, events=events, trust=trust), repeats=repeats(folder))
    feedback = {data.users[user]: last_events(data, user) for user in newcomers}
    asked = [case for case in cases(folder) if case[0] in feedback]
    print(f"{len(feedback)} people, {len(asked)} queries")
    unplaced = [(user, replace(moment, at=None), item) for user, moment, item in asked]
    return {
        label: [
            quality(queries, lambda user, n=n: ranker.person(None, feedback[user][-n:] if n else ())) for n in CHOICES
        ]
        for label, queries in (("with a position", asked), ("with no position", unplaced))
    }


def chart(curves):
    top, xs = max(map(max, curves.values())) * 1.15, [60 + 110 * step for step in range(len(CHOICES))]
    shapes = ['<rect width="540" height="260" fill="#fff"/>', '<path d="M40 210H410" stroke="#888"/>']
    shapes += [f'<text x="{x}" y="228">{n}</text>' for x, n in zip(xs, CHOICES, strict=True)]
    shapes += ['<text x="225" y="250">choices made on the device</text>', '<text x="60" y="20">NDCG@10</text>']
    for colour, (label, figures) in zip(("#0b6e99", "#b4530a"), curves.items(), strict=True):
        points = [(x, round(210 - 190 * figure / top)) for x, figure in zip(xs, figures, strict=True)]
        line = " ".join(f"{x},{y}" for x, y in points)
        shapes.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for (x, y), figure in zip(points, figures, strict=True):
            shapes.append(
                f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/><text x="{x}" y="{y - 9}">{figure:.3f}</text>'
            )
        shapes.append(f'<text x="465" y="{points[-1][1] + 4}" fill="{colour}">{label}</text>')
    style = 'font-family="sans-serif" font-size="13" text-anchor="middle"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" width="540" height="260" {style}>', *shapes, "</svg>\n"]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    curves = measure(arguments.folder)
    print(curves)
    arguments.chart.write_text(chart(curves))
