"""The state of the server and its fleet, for Prometheus. Every figure comes from a summary, never from a scan."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from flask import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily

from pocketrec_server.jobs.schedule import outlook
from pocketrec_server.store import fleet, jobs, overview, releases, results, rollouts
from pocketrec_server.store.database import Connection, Store

_LIVE = ("current", *releases.ON_TRIAL)


@dataclass(frozen=True)
class _Collector:
    connection: Connection
    now_s: int

    def collect(self) -> Iterator[GaugeMetricFamily]:
        connection, now_s = self.connection, self.now_s
        counts, kept = overview.counts(connection, now_s, None), releases.kept_releases(connection)
        sources = {"imported": counts.imported_events, "devices": counts.device_events}
        yield _by("events", "Events stored.", "source", sources)
        states = {"online": counts.online_devices, "offline": counts.devices - counts.online_devices}
        yield _by("devices", "Devices that are not revoked.", "state", states)
        ended = Counter(job.state for job in jobs.recent_jobs(connection, jobs.KEPT_JOBS))
        yield _by("jobs", "The jobs on record.", "state", {state: ended[state] for state in get_args(jobs.State)})
        outcomes = results.results(connection, "release", limit=None)
        for name, meaning, value in (
            ("people", "People known.", counts.users),
            ("items", "Items in the catalogue.", counts.items),
            ("items_waiting", "Items that wait for approval.", counts.waiting_items),
            ("events_quarantined", "Messages that were not accepted.", counts.quarantined),
            ("events_untrained", "Events since the last training.", outlook(connection, now_s).new_events),
            ("devices_needing_attention", "Devices with a fault or a twin.", fleet.attention_count(connection)),
            ("items_shown", "Times that an item was shown.", sum(result.shown for result in outcomes)),
            ("items_chosen", "Times that an item was chosen or liked.", sum(result.chosen for result in outcomes)),
            ("rollout_halted", "1 while a trial is halted.", sum(release.state == "halted" for release in kept)),
        ):
            yield GaugeMetricFamily(f"pocketrec_{name}", meaning, value)
        live = {"current" if each.state == "current" else "trial": each for each in kept if each.state in _LIVE}
        yield _by("release", "The release's number.", "role", {role: each.id for role, each in live.items()})
        trained = {role: each.trained_s for role, each in live.items()}
        yield _by("release_trained_timestamp_seconds", "When it was trained.", "role", trained)
        quality = {role: ndcg for role, each in live.items() if (ndcg := each.report.get("ndcg@10")) is not None}
        yield _by("release_ndcg", "Its NDCG@10 on held-out events.", "role", quality)
        tallies = GaugeMetricFamily("pocketrec_release_devices", "Devices that it is for.", labels=["role", "outcome"])
        for role, release in live.items():
            tally = rollouts.tally(connection, release, now_s)
            for outcome in ("succeeded", "failed", "waiting", "offline"):
                tallies.add_metric([role, outcome], getattr(tally, outcome))
        yield tallies


def metrics(store: Store, now_s: int) -> Response:
    with store.read() as connection:
        return Response(generate_latest(_Collector(connection, now_s)), content_type=CONTENT_TYPE_LATEST)


def _by(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"pocketrec_{name}", meaning, labels=[label])
    for value_of_label, value in values.items():
        family.add_metric([value_of_label], value)
    return family
