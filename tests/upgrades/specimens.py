"""Stored specimens of each format version, with what they answered when they were made. All of it is synthetic.

    python -m tests.upgrades.specimens [--replace]

That writes those of today's versions that are missing. Never replace one of a version that has been released.
"""

import argparse
import json
import tempfile
import zipfile
from pathlib import Path

from pocketrec_agent import Recommender
from pocketrec_agent.store import database as agent_database
from pocketrec_server.store import database as server_database
from pocketrec_shared.release.bundle import BUNDLE_VERSION
from pocketrec_shared.release.part import FORMAT_VERSION
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent
from tests.support.server_cli import Operator

FOLDER = Path(__file__).with_name("stored")
TODAYS = {
    "server": FOLDER / f"server-{server_database.SCHEMA_VERSION}.zip",
    "agent": FOLDER / f"agent-{agent_database.SCHEMA_VERSION}.zip",
    "release": FOLDER / f"release-{FORMAT_VERSION}.{BUNDLE_VERSION}.zip",
}
WHEN = "2026-03-04T12:00:00+02:00"


def unpack(specimen, folder):
    """Gives what it answered."""
    with zipfile.ZipFile(specimen) as archive:
        archive.extractall(folder, set(archive.namelist()) - {"answers.json"})
        return json.loads(archive.read("answers.json"))


def device_answers(agent):
    with Recommender(agent.folder) as recommender:
        answers = {result.item: result.score for result in recommender.recommend(24, at=HERE, time=WHEN)}
        return answers | {"the rating of i1": recommender.predict("i1", at=HERE, time=WHEN)}


def server_answers(server):
    listed = server.ask(f"user,time,lat,lon\nu1,{WHEN},{HERE[0]},{HERE[1]}", "-k", 50)
    return {row["item"]: float(row["score"]) for row in listed}


def make(folder):
    """For each kind, a folder, its files and their answers. No key is among the files."""
    server = import_and_train(Operator(folder / "server"))
    server.load("trust", "user,trusted\nu1,u3")
    server.load("tags", "user,item,tag\nu1,i1,quiet")
    server.start()
    try:
        agent = Agent(folder / "agent").join(server, "u1")
        agent("feedback", "i3", "--rating", 4, "--time", "2026-03-01T09:00Z", "--context", "weather=rain")
        agent("sync")
        server("train", "--repeats")
        agent("sync")
    finally:
        server.stop()
    agent("feedback", "i5", "--action", "never", "--time", "2026-03-02T09:00Z")
    agent("feedback", "i7", "--action", "like", "--time", "2026-03-03T09:00Z")
    agent("undo", "i3")
    server("pack", "--user", "u1", folder / "release.pack")
    offline = Agent(folder / "offline")
    offline("install", folder / "release.pack")

    devices = [[device["id"], device["user"]] for device in server.json("devices")]
    on_server = {"list": server_answers(server), "events": server.csv("export", "events"), "devices": devices}
    on_agent = {"list": device_answers(agent), "outbox": agent.json("outbox")}
    for program in (server, agent):
        program.rows("VACUUM")
    return {
        "server": (server.folder, ["pocketrec.db"], on_server),
        "agent": (agent.folder, ["agent.db", "identity.json", "release/*"], on_agent),
        "release": (folder, ["release.pack"], {"list": device_answers(offline)}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--replace", action="store_true", help="also write those that are there")
    replace = parser.parse_args().replace
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for kind, (folder, patterns, answers) in make(Path(scratch)).items():
            if replace or not TODAYS[kind].exists():
                with zipfile.ZipFile(TODAYS[kind], "w", zipfile.ZIP_LZMA) as archive:
                    archive.writestr("answers.json", json.dumps(answers))
                    for path in (path for pattern in patterns for path in folder.glob(pattern)):
                        archive.write(path, path.relative_to(folder))
                print(f"wrote {TODAYS[kind].name}")


if __name__ == "__main__":
    main()
