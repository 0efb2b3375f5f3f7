"""Confusion tables of the app sensor's QoS classes.

python -m benchmarks.app_classes live     real programs on loopback; needs unshare, ffmpeg, wget, curl and chromium
python -m benchmarks.app_classes hard     the same, for traffic that looks like another class's
python -m benchmarks.app_classes flows FILE.arff    the 15-second flows of ISCXVPN2016

The thresholds were chosen on the even rows of the sorted, distinct flows, and on live seeds below 100.
This reports the odd rows, and seeds from 100.
"""

import argparse
from collections import Counter
from pathlib import Path

from pocketrec_agent.sensors.apps.classes import BY_DEMAND, UNKNOWN
from pocketrec_agent.sensors.apps.shape import Shape, by_shape
from pocketrec_shared.cli.tables import echo_table
from tests.support.traffic import TRUE_CLASS, isolated

CLASS_OF_LABEL = {
    "VOIP": "conversational",
    "STREAMING": "real-time",
    "BROWSING": "interactive",
    "CHAT": "interactive",
    "FT": "non-real-time",
    "MAIL": "non-real-time",
    "P2P": "non-real-time",
}
#: The sensor judges no shorter watch.
MIN_DURATION_US = 6e6


def live(rounds, first_seed, kinds_of):
    for seed in range(first_seed, first_seed + rounds):
        for kind, app in isolated(seed, kinds_of(seed)).items():
            yield kind, TRUE_CLASS[kind], app["app_class"] if app else UNKNOWN


def flows(path):
    rows = sorted({line.strip() for line in path.read_text().splitlines() if line[:1].isdigit()})
    for row in rows[1::2]:
        *numbers, label = row.split(",")
        duration_us, packets_a_second, bytes_a_second, longest_pause_us = (float(numbers[i]) for i in (0, 9, 10, 12))
        if duration_us >= MIN_DURATION_US and packets_a_second > 0:
            verdict = by_shape(Shape(bytes_a_second / 125, bytes_a_second / packets_a_second, longest_pause_us / 1e6))
            yield label, CLASS_OF_LABEL[label], verdict[0] if verdict else UNKNOWN


def report(cases):
    counts, columns = Counter(cases), (*BY_DEMAND, UNKNOWN)
    kinds = sorted({case[:2] for case in counts}, key=lambda kind: (BY_DEMAND.index(kind[1]), kind[0]))
    echo_table(
        ("traffic", "true class", *columns), [(*kind, *(counts[*kind, got] for got in columns)) for kind in kinds]
    )
    given = sum(count for (_, _, got), count in counts.items() if got != UNKNOWN)
    right = sum(count for (_, true, got), count in counts.items() if got == true)
    print(f"\nA class for {given} of {counts.total()}; right in {right} of those ({right / max(given, 1):.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("live", "hard", "flows"))
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    if options.what == "flows":
        report(flows(options.file or parser.error("name the file of flows")))
    elif options.what == "hard":
        report(live(options.rounds, options.first_seed, lambda _: ("slow_copy", "segments", "udp_radio")))
    else:
        browsers = ("browse", "crawl")
        report(live(options.rounds, options.first_seed, lambda seed: ("call", "stream", "copy", browsers[seed % 2])))
