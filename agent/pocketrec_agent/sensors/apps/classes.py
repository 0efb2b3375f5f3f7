"""The evidence for an app's QoS class, strongest first, and the totals for each class."""

from collections.abc import Collection, Iterable, Mapping

from pocketrec_agent.sensing.reading import Reading

CONVERSATIONAL, REAL_TIME, NON_REAL_TIME, INTERACTIVE = "conversational", "real-time", "non-real-time", "interactive"
UNKNOWN = "unknown"
#: The most demanding first. It settles a tie within one kind of evidence.
BY_DEMAND = (CONVERSATIONAL, REAL_TIME, INTERACTIVE, NON_REAL_TIME)
#: A class, and why.
Verdict = tuple[str, str]
NO_VERDICT = (UNKNOWN, "none")
VOICE_STREAM = (CONVERSATIONAL, "live: voice stream")

#: After RFC 4594, figure 3. Codes that mark no kind of app, such as 0 and those of network control, are absent.
DSCP = {
    CONVERSATIONAL: (46, 44, 40, 38, 36, 34, 32),
    REAL_TIME: (30, 28, 26, 24),
    INTERACTIVE: (22, 20, 18),
    NON_REAL_TIME: (14, 12, 10, 8, 1),
}
#: Programs' names on Linux and packages on Android. A messenger is interactive until a live sign shows a call.
KNOWN_APPS = {
    CONVERSATIONAL: """baresip jami linphone mumble twinkle zoom com.google.android.apps.tachyon
        com.google.android.dialer org.jitsi.meet org.linphone us.zoom.videomeetings""",
    REAL_TIME: """ffplay kodi librespot mpd mplayer mpv rhythmbox spotify totem vlc com.amazon.avod.thirdpartyclient
        com.google.android.apps.youtube.music com.google.android.youtube com.netflix.mediaclient com.spotify.music
        de.danoeh.antennapod org.schabi.newpipe org.videolan.vlc tv.twitch.android.app""",
    INTERACTIVE: """chrome chromium discord epiphany firefox firefox-esr mosh-client signal-desktop slack ssh
        com.android.chrome com.discord com.facebook.katana com.google.android.apps.maps com.instagram.android
        com.reddit.frontpage com.whatsapp org.mozilla.firefox org.telegram.messenger org.thoughtcrime.securesms""",
    NON_REAL_TIME: """apt apt-get aria2c borg dropbox nextcloud qbittorrent rclone restic rsync scp sftp syncthing
        thunderbird transmission-gtk wget com.android.providers.downloads com.android.vending com.dropbox.android
        com.fsck.k9 com.google.android.apps.docs com.google.android.gm com.nextcloud.client org.fdroid.fdroid""",
}
#: From the freedesktop.org menu specification. AudioVideo alone is left out: editors and mixers have it too.
CATEGORIES = {
    CONVERSATIONAL: ("Telephony", "VideoConference"),
    REAL_TIME: ("Player", "TV", "Tuner"),
    INTERACTIVE: ("WebBrowser", "Chat", "InstantMessaging", "IRCClient", "RemoteAccess"),
    NON_REAL_TIME: ("FileTransfer", "P2P", "Email", "PackageManager"),
}
#: 80 and 443 carry everything, and 22 both typing and copies.
PORTS = {
    CONVERSATIONAL: (3478, 5004, 5060, 5061, 5349, 19302, 64738),
    REAL_TIME: (554, 1935, 8554),
    INTERACTIVE: (23, 3389, 5222, 5900, 6667, 6697),
    NON_REAL_TIME: (20, 21, 25, 110, 143, 465, 587, 873, 993, 995, 6881, 22000),
}
_CLASS_OF_APP = {name: app_class for app_class, names in KNOWN_APPS.items() for name in names.split()}


def by_dscp(codes: Collection[int]) -> Verdict | None:
    return _first(DSCP, codes, "live: DSCP")


def by_name(name: str) -> Verdict | None:
    app_class = _CLASS_OF_APP.get(name.lower())
    return (app_class, "known app") if app_class else None


def by_categories(categories: Collection[str]) -> Verdict | None:
    return _first(CATEGORIES, categories, "category")


def by_ports(ports: Collection[int]) -> Verdict | None:
    return _first(PORTS, ports, "port")


def entry(name: str, verdict: Verdict | None) -> Reading:
    app_class, evidence = verdict or NO_VERDICT
    return {"name": name, "app_class": app_class, "evidence": evidence}


def summarise(reading: Reading, overrides: Mapping[str, str]) -> Reading:
    """The reading with the person's overrides applied, and with `classes`: totals that name no app."""
    installed, active = (
        [
            app | entry(app["name"], (overrides[key], "your override")) if key in overrides else app
            for app in apps
            for key in [app["name"].lower()]
        ]
        for apps in (reading["installed"], reading["active"])
    )
    classes = {}
    for app_class in (*BY_DEMAND, UNKNOWN):
        running = [app for app in active if app["app_class"] == app_class]
        totals: Reading = {"installed": sum(app["app_class"] == app_class for app in installed), "active": len(running)}
        for measure in ("kbps", "delay_ms", "jitter_ms", "response_ms"):
            if values := [app[measure] for app in running if app.get(measure) is not None]:
                totals[measure] = round(sum(values) / (1 if measure == "kbps" else len(values)), 1)
        classes[app_class] = totals
    return reading | {"installed": installed, "active": active, "classes": classes}


def class_in_use(active: Iterable[Reading]) -> str | None:
    """The most demanding class among the apps that are doing something. One that only lies open does not count."""
    busy = {app["app_class"] for app in active if app["busy"]}
    return next((app_class for app_class in BY_DEMAND if app_class in busy), None)


def _first(table: Mapping[str, Collection[object]], found: Collection[object], kind: str) -> Verdict | None:
    for app_class in BY_DEMAND:
        for value in table[app_class]:
            if value in found:
                return app_class, f"{kind} {value}"
    return None
