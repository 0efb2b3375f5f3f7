"""Puts the sensors' latest readings together into one exact picture, and keeps track of where the person is."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from pocketrec_agent.sensing.reading import Link, Reading
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensing.state import Choices, Now
from pocketrec_agent.sensors import SENSORS, location_source
from pocketrec_agent.sensors.apps.classes import class_in_use, summarise
from pocketrec_shared.places import Places
from pocketrec_shared.position import Fix
from pocketrec_shared.privacy import Level
from pocketrec_shared.whereabouts import Where, Whereabouts

#: The sensor whose fields stand at the top of a topic. The topic's other sensors stand under their own names.
MAIN_SENSORS = ("system", "interfaces", "apps")
#: How long a list may use a position after the fixes stop. Somebody who was still has most likely gone indoors.
MOVING_FIX_LIFE_S, STILL_FIX_LIFE_S = 5 * 60, 30 * 60


class Picture:
    def __init__(self, settings: SensingSettings, choices: Choices, places: Places, *, kiosk: bool) -> None:
        self.settings, self.kiosk = settings, kiosk
        self.whereabouts = Whereabouts(places)
        self.readings: dict[str, Reading] = {}
        self.link: Link | None = None
        self.where = Where()
        #: On the track's own clock during a replay.
        self.observed_s = 0.0
        self._last_fix: tuple[Fix, float] | None = None
        self.choose(choices)

    def choose(self, choices: Choices) -> None:
        self.choices, self.policy = choices, choices.policy(kiosk=self.kiosk)
        self.whereabouts.places.pins = choices.pins
        # Until a fix says otherwise, the person may be in a zone.
        self.in_zone = self.policy.in_zone(self._last_fix[0]) if self._last_fix else bool(choices.zones)
        if self.where.fix and not self.kiosk:
            self.where = replace(self.where, place=self.whereabouts.places.label_at(self.where.fix, self.access_point))
        if self.policy.levels["location"] is Level.OFF:
            self.where, self._last_fix, self.whereabouts.stay = Where(), None, None

    @property
    def access_point(self) -> str | None:
        found = self.readings.get("wifi", {}).get("access_point")
        return found if isinstance(found, str) else None

    @property
    def still(self) -> bool:
        """For the heartbeat, so it tells of movement only where the location may leave."""
        return self.where.activity in (None, "still") or self.in_zone or not self.policy.shares("location")

    def locate(self, reading: Reading) -> None:
        """Take in a reading of the location sensor."""
        self.readings["location"] = reading
        fix = None
        if "lat" in reading:
            fix = Fix((reading["lat"], reading["lon"]), reading["accuracy_m"], reading["speed_mps"])
        replaying = self.settings.replays
        self.observed_s = reading.get("track_time_s", self.observed_s if replaying else time.time())
        offset_s = self.settings.utc_offset_s(self.observed_s)
        # A recorded track is somewhere else than the access point of the computer that plays it.
        self.where = self.whereabouts.observe(self.observed_s, offset_s, fix, None if replaying else self.access_point)
        if self.kiosk:
            self.whereabouts.places.learned.clear()
            pinned = {pin.label for pin in self.choices.pins}
            self.where = Where(fix, self.where.place if self.where.place in pinned else None, self.where.activity)
        if self.where.fix:  # Without a fix, the person is still in the zone where the last one was.
            self.in_zone = self.policy.in_zone(self.where.fix)
            life_s = STILL_FIX_LIFE_S if self.where.activity in ("still", None) else MOVING_FIX_LIFE_S
            self._last_fix = self.where.fix, time.time() + life_s

    def topics(self) -> dict[str, Reading]:
        """Every topic that has a reading, exact."""
        topics: dict[str, Reading] = {}
        if "location" in self.readings:
            topics["location"] = self._location()
        for name, entry in SENSORS.items():
            if reading := self.readings.get(name):
                topics.setdefault(entry.topic, {}).update(reading if name in MAIN_SENSORS else {name: reading})
        if (device := topics.get("device")) and (self.settings.device_class or self.kiosk):
            device["class"] = self.settings.device_class or "kiosk"
        if network := topics.get("network"):
            if "unavailable" in network and "ip" in network.get("wifi", {}):  # Android may tell of Wi-Fi alone.
                network |= {"type": "wifi", "ip": network["wifi"]["ip"]}
            if self.link:
                network["link"] = asdict(self.link)
        if "active" in topics.get("apps", {}):
            topics["apps"] = summarise(topics["apps"], self.choices.app_classes)
        return topics

    def now(self, topics: Mapping[str, Reading]) -> Now:
        def field(topic: str, name: str) -> Any:
            value = topics.get(topic, {}).get(name)
            return None if isinstance(value, dict) else value

        context = {
            "place": self.where.place,
            "activity": self.where.activity,
            "device": field("device", "class"),
            "network": field("network", "type"),
            "app_class": class_in_use(field("apps", "active") or []),
        }
        link_kbps = self.link.kbps if self.link else None
        fix, until_s = self._last_fix or (None, 0.0)
        return Now(
            time_s=time.time(),
            at=fix.at if fix else None,
            at_until_s=until_s,
            in_zone=self.in_zone,
            context={name: value for name, value in context.items() if value},
            link_kbps=0.0 if context["network"] == "offline" else link_kbps,
            memory_mb=field("device", "memory_mb"),
        )

    def _location(self) -> Reading:
        location = {"lat": None, "lon": None, "source": location_source(self.settings)} | self.readings["location"]
        location.pop("track_time_s", None)
        if (fix := self.where.fix) and fix.at != (location["lat"], location["lon"]):
            location = {"lat": fix.at[0], "lon": fix.at[1], "accuracy_m": fix.accuracy_m, "age_s": 0.0}
            location["source"] = "access point"
        return location | {"place": self.where.place, "activity": self.where.activity}
