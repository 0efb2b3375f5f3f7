"""The rules of a rollout, on a real database with made-up files and heartbeats."""

import pytest

from pocketrec_server.settings import Settings
from pocketrec_server.store import devices, facts, fleet, releases, rollouts, schema
from pocketrec_server.store.database import Store
from pocketrec_server.store.heartbeats import note_status
from pocketrec_server.store.rollouts import RolloutError, Stage
from pocketrec_shared.release.part import digest

NOW = 1_800_000_000
SOAKED = NOW + 1800


class Fleet:
    """Twenty devices, of which the first ten are online."""

    def __init__(self, connection):
        self.connection, self.ids = connection, [f"d{number:02}" for number in range(20)]
        rows = [{"id": device, "certificate": "", "enrolled_s": 0} for device in self.ids]
        connection.execute(schema.devices.insert(), rows)
        self.release()
        for device in self.ids[:10]:
            self.say(device, runs=1)

    def release(self, stage=None, automatic=False):
        number = 1 + max((release.id for release in releases.kept_releases(self.connection)), default=0)
        model = releases.add_model(self.connection, b"model %d" % number, {}, {}, NOW)
        releases.add_release(self.connection, model, b"catalogue", NOW, "staged" if stage else "current")
        if stage:
            rollouts.stage_release(self.connection, number, stage, NOW, automatic)

    def say(self, device, runs, failed=None, now_s=NOW, **status):
        for name, number in (("release", runs), ("release_failed", failed)):
            status[name] = number and {"model": digest(b"model %d" % number)}
        note_status(self.connection, self.device(device), status, now_s)

    def device(self, device):
        return devices.find_device(self.connection, device)

    def offered(self, number):
        return [each for each in self.ids if rollouts.release_for(self.connection, self.device(each)).id == number]

    def states(self):
        return {release.id: release.state for release in releases.kept_releases(self.connection)}

    def tally(self, number):
        count = rollouts.tally(self.connection, releases.require_release(self.connection, number), NOW)
        return count.succeeded, count.failed, count.waiting, count.offline


@pytest.fixture
def world(tmp_path):
    with Store(Settings(tmp_path)) as store, store.write() as connection:
        yield Fleet(connection)


def test_a_share_takes_online_devices_first_and_only_grows(world):
    world.release(Stage(share=0.11))
    first = world.offered(2)
    assert len(first) == 3
    assert set(first) < set(world.ids[:10])
    world.say(first[0], runs=2)
    rollouts.stage_release(world.connection, 2, Stage(share=0.75), NOW)
    assert set(first) < set(world.offered(2))
    assert world.tally(2) == (1, 0, 9, 5)
    assert releases.current_release(world.connection).id == 1


def test_failures_halt_a_trial_at_their_share_and_a_resume_tries_again(world):
    world.release(Stage(share=0.5))
    for device in world.ids[:6]:
        world.say(device, runs=2)
    world.say("d06", runs=1, failed=2)
    assert world.states()[2] == "staged"
    world.say("d07", runs=1, failed=2)
    assert (world.states()[2], world.tally(2)) == ("halted", (6, 2, 2, 0))
    assert world.offered(2) == world.ids[:6]
    rollouts.stage_release(world.connection, 2, Stage(share=0.5), NOW)
    assert world.offered(2) == world.ids[:10]


def test_silence_never_promotes_a_release(world):
    world.release(Stage(share=0.05), automatic=True)
    [drawn] = world.offered(2)
    rollouts.advance(world.connection, SOAKED)
    assert (world.states()[2], world.offered(2)) == ("staged", [drawn])
    world.say("d19", runs=1, now_s=SOAKED)
    rollouts.advance(world.connection, SOAKED)
    assert world.offered(2) == [drawn, "d19"]
    world.say("d19", runs=2, now_s=SOAKED)
    rollouts.advance(world.connection, SOAKED - 1)
    assert world.states()[2] == "staged"
    rollouts.advance(world.connection, SOAKED)
    assert world.offered(2) == world.ids


def test_pruning_keeps_the_way_back_and_each_rollback_goes_one_further(world):
    world.release()
    for _ in range(8):
        world.release(Stage(share=0.1))
    assert sorted(world.states()) == [1, 2, 6, 7, 8, 9, 10]
    assert [rollouts.roll_back(world.connection, NOW).id for _ in range(2)] == [2, 1]
    with pytest.raises(RolloutError, match="no earlier"):
        rollouts.roll_back(world.connection, NOW)


def test_no_step_leads_to_a_model_with_withdrawn_data(world):
    world.release()
    facts.set_fact(world.connection, facts.WITHDRAWALS, "another")
    assert rollouts.rollback_target(world.connection) is None
    with pytest.raises(RolloutError, match="withdrawn"):
        rollouts.promote(world.connection, 1, NOW)
    world.release()
    assert world.states() == {3: "current"}
    assert releases.shipped_part(world.connection, digest(b"model 2"), None) is None


def test_reboots_are_no_clone_but_boots_that_take_turns_are(world):
    for boot in "aabbc":
        world.say("d00", runs=1, boot=boot)
    assert fleet.attention_count(world.connection) == 0
    world.say("d00", runs=1, boot="b")
    world.say("d01", runs=1, clock_error_s=-7200, faults={"location": "no receiver"})
    flagged, _ = fleet.device_page(world.connection, NOW, only="attention")
    assert [(device.cloned_s, device.faults) for device in flagged] == [
        (NOW, []),
        (None, ["location: no receiver", "its clock is 120 minutes behind"]),
    ]
