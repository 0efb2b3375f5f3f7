"""The steps of the demo."""

import json
import math
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pocketrec_server.demo.cast import Cast, Owner, Scene, cast_of
from pocketrec_server.demo.processes import DemoError, Program
from pocketrec_server.importing.datasets import stored_dataset
from pocketrec_server.importing.importer import import_table
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.rows import files_in
from pocketrec_server.settings import Settings
from pocketrec_server.store import jobs, overview
from pocketrec_server.store.database import Store
from pocketrec_server.store.releases import Release, current_release, require_release

_LIST_LENGTH = 5


class Story:
    """Call its steps in their order. `stack` stops every process, and `devices_dir` holds the agents and the logs."""

    _cast: Cast

    def __init__(self, settings: Settings, devices_dir: Path, stack: ExitStack, say: Callable[[str], None]) -> None:
        self._devices_dir, self._stack, self._say = devices_dir, stack, say
        self._store = stack.enter_context(Store(settings))
        self._server = stack.enter_context(
            Program("pocketrec_server", settings.data_dir, devices_dir / "server.log", {})
        )
        self._agents: list[Program] = []

    def import_files(self, folder: Path, options: ReadOptions) -> None:
        files = files_in(folder)
        self._server.start("serve", "--host", "127.0.0.1", "--port", "0", "--device-port", "0", "--mqtt-port", "0")
        for kind, path in files.items():
            own = options if kind == "events" else ReadOptions(encoding=options.encoding)
            self._say(f"{kind}: {import_table(self._store, kind, path, own, int(time.time())).lines()[0]}")
        dataset = stored_dataset(self._store)
        if not dataset.items:
            raise DemoError(f"the files in {folder} have no rows")
        self._cast = cast_of(dataset, int(time.time()))

    def console(self) -> list[str]:
        """What the server said as it started: its addresses and, the first time, the password."""
        self._server.wait_for("the server", lambda: "Console: " in self._server.output())
        return re.findall(r"(?m)^(?:Console: |Log in ).*", self._server.output())

    def join_devices(self) -> None:
        self.console()
        before = self._counts().device_events
        for number, owner in enumerate(self._cast.owners, 1):
            location = f"fixed:{owner.home[0]},{owner.home[1]}" if owner.home else "none"
            # The agents look at no programs but the demo's own.
            sensing = {"LOCATION": location, "APPS_UNDER_PID": str(os.getpid())}
            settings = {f"POCKETREC_AGENT_SENSING_{name}": value for name, value in sensing.items()}
            settings["POCKETREC_AGENT_PAGE_PORT"] = "0"
            folder = self._devices_dir / f"device-{number}"
            agent = Program("pocketrec_agent", folder, folder.with_suffix(".log"), settings)
            self._agents.append(self._stack.enter_context(agent))
        with ThreadPoolExecutor() as pool:
            for line in pool.map(self._join, range(1, len(self._agents) + 1), self._agents, self._cast.owners):
                self._say(line)
        sent = sum(len(owner.choices) for owner in self._cast.owners)
        self._server.wait_for("the devices' events", lambda: self._counts().device_events >= before + sent)
        self._say(f"{self._counts().device_events - before} events arrived over MQTT, and are committed.")

    def train(self, progress: Callable[[str, float], None]) -> None:
        with self._store.write() as connection:
            queued = jobs.queue_job(connection, "train", {}, int(time.time()))

        def ended() -> jobs.Job | None:
            with self._store.read() as connection:
                job = next(job for job in jobs.recent_jobs(connection, jobs.KEPT_JOBS) if job.id == queued.id)
            if job.state == "running" and job.message:
                progress(job.message, job.progress)
            return job if job.finished_s else None

        job = self._server.wait_for("the training", ended, timeout_s=math.inf)
        if job.state == "failed":
            raise DemoError(f"the training failed: {job.message}")

    def deliver(self) -> None:
        release = self._release()
        self._say(
            f"Release {release.id}: a model of {release.model.size / 1000:,.0f} kB, with a catalogue and profiles."
        )
        if (quality := release.report.get("ndcg@10")) is not None:
            self._say(f"Its NDCG@10 on held-out events is {quality:.3f}.")
        self._agents[0].wait_for("the release to arrive", self._delivered)
        self._say(f"Fetched over HTTPS, checked and running on {len(self._agents)} of {len(self._agents)} devices.")

    def cut_off(self) -> list[Scene]:
        self._agents[0].stop()
        self._say(f"Device 1 ({self._cast.owners[0].user}) is off the air: nothing on it talks to the server now.")
        return self._cast.scenes

    def list_for(self, scene: Scene) -> list[dict[str, Any]]:
        where = [f"--at={scene.at[0]},{scene.at[1]}"] if scene.at else []
        when = [f"--time={scene.time.isoformat()}"] if scene.time else []
        lines: list[dict[str, Any]] = json.loads(
            self._agents[0].run("recommend", "--json", "-k", str(_LIST_LENGTH), *where, *when)
        )
        return lines

    def refuse(self, item: str) -> None:
        self._agents[0].run("feedback", "--action=never", f"--time={self._cast.resumes_s}", "--", item)

    def reconnect(self, expected: int) -> None:
        before = self._counts().device_events
        self._agents[0].start("run")
        self._agents[0].wait_for("its feedback", lambda: self._counts().device_events >= before + expected)
        self._say(
            f"Device 1 is back. Events that it had kept, and has now sent: {self._counts().device_events - before}."
        )

    def touch_page(self) -> str:
        return f"Touch page of device 1: {self._agents[0].run('page', '--wait=60').strip()}"

    def keep_serving(self) -> None:
        """Until the user interrupts it."""
        self._server.wait_for("Ctrl-C, as the server has stopped", lambda: None, timeout_s=math.inf)

    def _join(self, number: int, agent: Program, owner: Owner) -> str:
        token = self._server.run("invite", f"--user={owner.user}", f"--name=Device {number}").strip()
        agent.run("join", token)
        agent.start("run")
        for item, rating in owner.choices:
            rated = [] if rating is None else [f"--rating={rating}"]
            agent.run("feedback", *rated, f"--time={self._cast.resumes_s}", "--", item)
        return f"Device {number} joined as {owner.user}, who chose {' and '.join(item for item, _ in owner.choices)}."

    def _delivered(self) -> bool:
        with self._store.read() as connection:
            devices = overview.latest_devices(connection, len(self._agents))
        for device in devices:
            if error := (device.status or {}).get("release_error"):
                raise DemoError(f"{device.name} refused the release: {error}")
        return self._counts().current_devices >= len(self._agents)

    def _release(self) -> Release:
        with self._store.read() as connection:
            return require_release(connection)

    def _counts(self) -> overview.Counts:
        with self._store.read() as connection:
            release = current_release(connection)
            return overview.counts(connection, int(time.time()), release.model.digest if release else None)
