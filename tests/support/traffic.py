"""Real programs that call, stream, copy and browse on loopback, under names and on ports that no table knows.

`isolated` runs this file in network and process namespaces of its own, where the app sensor sees nothing else.
"""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensors.apps.linux import LinuxApps

NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
FFMPEG = ["-nostdin", "-loglevel", "quiet"]
TRUE_CLASS = {
    "call": "conversational",
    "stream": "real-time",
    "copy": "non-real-time",
    "crawl": "interactive",
    "browse": "interactive",
    "slow_copy": "non-real-time",
    "segments": "real-time",
    "udp_radio": "real-time",
}


def in_namespaces(*command):
    """With a loopback interface whose packets are the size of a real link's."""
    return [*NAMESPACES, "sh", "-c", 'ip link set lo up mtu 1500 && exec "$@"', "sh", *command]


def isolated(seed, kinds):
    """Run those kinds at the same time, and give what the sensor said of each."""
    command = in_namespaces(sys.executable, __file__, str(seed), *kinds)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)


class Site(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Scene:
    def __init__(self, folder, rng):
        self.folder, self.rng, self.started = folder, rng, []
        self.ports = iter(rng.sample(range(23_000, 32_000, 4), 20))
        server = ThreadingHTTPServer(("127.0.0.1", next(self.ports)), partial(Site, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.site = f"http://127.0.0.1:{server.server_port}"
        with (folder / "big").open("wb") as file:
            file.truncate(2**31)

    def start(self, name, program, *arguments):
        path = self.folder / name
        if not path.exists():
            path.symlink_to(shutil.which(program))
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command, env = [path, *map(str, arguments)], {"HOME": str(self.folder)}
        self.started.append(subprocess.Popen(command, cwd=self.folder, env=env, process_group=0, **quiet))

    def stop(self):
        for process in self.started:
            os.killpg(process.pid, signal.SIGKILL)

    def await_listener(self, port):
        while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
            time.sleep(0.02)

    def voice(self, port):
        samples = self.rng.choice([160, 240, 320, 480])
        source = ["-re", "-f", "lavfi", "-i", f"sine=sample_rate=8000:samples_per_frame={samples}"]
        return source, ["-c:a", self.rng.choice(["pcm_mulaw", "pcm_alaw"]), "-f", "rtp", f"rtp://127.0.0.1:{port}"]

    def call(self, name):
        here, there = next(self.ports), next(self.ports)
        (source, output), (far_source, far_output) = self.voice(there), self.voice(here)
        self.start("far-end", "ffmpeg", *FFMPEG, *far_source, *far_output)
        listen = ["-analyzeduration", "1", "-localaddr", "127.0.0.1", "-i", f"rtp://127.0.0.1:{here}"]
        self.start(name, "ffmpeg", *FFMPEG, *listen, *source, "-map", "1", *output, "-map", "0", "-f", "null", "-")

    def udp_radio(self, name):
        port = next(self.ports)
        source, output = self.voice(port)
        self.start("radio", "ffmpeg", *FFMPEG, *source, *output)
        self.start(name, "ffmpeg", *FFMPEG, "-analyzeduration", "1", "-i", f"rtp://127.0.0.1:{port}", "-f", "null", "-")

    def stream(self, name):
        port = next(self.ports)
        url = f"http://127.0.0.1:{port}"
        if self.rng.random() < 0.5:
            media = ["anoisesrc", "-c:a", "mp2", "-ac", "2", "-b:a", self.rng.choice(["96k", "128k", "192k", "320k"])]
        else:
            rate = f"{self.rng.randint(400, 6000)}k"
            media = ["testsrc2=size=320x180", "-c:v", "mpeg2video", "-bufsize", "1M"]
            media += ["-b:v", rate, "-minrate", rate, "-maxrate", rate]
        self.start("station", "ffmpeg", *FFMPEG, "-re", "-f", "lavfi", "-i", *media, "-f", "mpegts", "-listen", 1, url)
        self.await_listener(port)
        self.start(name, "ffmpeg", *FFMPEG, "-i", url, "-c", "copy", "-f", "null", "-")

    def segments(self, name):
        """A player of HLS radio, which fetches a few seconds at a time."""
        cut = ["-t", "40", "-c:a", "mp2", "-b:a", "128k", "-hls_time", "3", "-hls_list_size", "0", "radio.m3u8"]
        subprocess.run(["ffmpeg", *FFMPEG, "-f", "lavfi", "-i", "sine", *cut], cwd=self.folder, check=True)
        self.start(name, "ffmpeg", *FFMPEG, "-re", "-i", f"{self.site}/radio.m3u8", "-f", "null", "-")

    def copy(self, name, mbps=(20, 200)):
        """The limit stands for the speed of the link."""
        kilobytes = int(self.rng.uniform(*mbps) * 125)
        if self.rng.random() < 0.5:
            self.start(name, "wget", f"--limit-rate={kilobytes}k", "-O", os.devnull, f"{self.site}/big")
        else:
            self.start(name, "curl", "--limit-rate", f"{kilobytes}k", "-o", os.devnull, f"{self.site}/big")

    def slow_copy(self, name):
        self.copy(name, mbps=(1, 8))

    def pages(self, prefix):
        """Each has up to five pictures, and is read for 2 to 5 seconds."""
        for page in range(20):
            pictures = [f"{prefix}{page}-{number}.png" for number in range(self.rng.randint(0, 5))]
            for picture in pictures:
                (self.folder / picture).write_bytes(self.rng.randbytes(self.rng.randint(2000, 60_000)))
            turn = f'<meta http-equiv="refresh" content="{self.rng.randint(2, 5)}; url={prefix}{page + 1}.html">'
            body = "".join(f'<img src="{picture}">' for picture in pictures) + "word " * self.rng.randint(1000, 12_000)
            (self.folder / f"{prefix}{page}.html").write_text(turn + body)
        return [f"{self.site}/{prefix}{page}.html" for page in range(20)]

    def crawl(self, name):
        self.start(name, "wget", f"--wait={self.rng.uniform(2, 4):.1f}", "-O", os.devnull, *self.pages("text"))

    def browse(self, name):
        # Chromium names its processes after its real file, so a link will not do.
        home = Path("/usr/lib/chromium")
        for path in home.iterdir():
            (self.folder / path.name).symlink_to(path)
        shutil.copy(home / "chromium", self.folder / name)
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
        offline = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        # In the namespace it runs as root, which its sandbox refuses.
        headless = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-port=0", "--user-data-dir=own"]
        self.start(name, None, *quiet, *offline, *headless, self.pages("page")[0])

    def chatter(self, name, port, dscp=0):
        """A process that talks to itself over TCP, under any name, on any port and with any marking."""
        code = f"""
import socket, time
open("/proc/self/comm", "w").write({name!r})
server = socket.create_server(("127.0.0.1", {port}))
client = socket.create_connection(server.getsockname())
client.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, {dscp << 2})
while client.send(b"hello"):
    time.sleep(0.1)
"""
        self.started.append(subprocess.Popen([sys.executable, "-c", code], process_group=0))
        return name

    def marked_rsync(self, _):
        return self.chatter("rsync", 873, dscp=46)

    def named_vlc(self, _):
        self.list_in_menu("vlc", "Telephony")
        return self.chatter("vlc", 5060)

    def listed_mailer(self, name):
        self.list_in_menu(name, "Email")
        return self.chatter(name, 554)

    def on_telnet_port(self, name):
        return self.chatter(name, 23)

    def firefox_in_a_call(self, _):
        """A browser's name, recording from a real sound server and sending it over UDP."""
        modules = ["-L", "module-null-source", "-L", f"module-native-protocol-unix socket={self.folder}/sound"]
        self.start("sound-server", "pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", *modules)
        while not (self.folder / "sound").exists():
            time.sleep(0.02)
        microphone = ["-f", "pulse", "-server", os.environ["PULSE_SERVER"], "-i", "default"]
        self.start("firefox", "ffmpeg", *FFMPEG, *microphone, "-ar", 8000, "-ac", 1, *self.voice(next(self.ports))[1])
        return "firefox"

    def list_in_menu(self, name, category):
        (self.folder / "applications").mkdir(exist_ok=True)
        (self.folder / f"applications/{name}.desktop").write_text(
            f"[Desktop Entry]\nExec={name}\nCategories={category};"
        )


def main(seed, *kinds):
    rng = random.Random(seed)
    names = {kind: "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=8)) for kind in kinds}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(XDG_DATA_HOME=folder, XDG_DATA_DIRS=folder, HOME=folder, PULSE_SERVER=f"unix:{folder}/sound")
        scene = Scene(Path(folder), rng)
        names = {kind: getattr(scene, kind)(name) or name for kind, name in names.items()}
        _await_sockets(set(names.values()))
        active = {app["name"]: app for app in LinuxApps(SensingSettings()).read()["active"]}
        scene.stop()
    print(json.dumps({kind: active.get(name) for kind, name in names.items()}))


def _await_sockets(names):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        users = {one.pid for one in psutil.net_connections() if one.pid and one.status != psutil.CONN_LISTEN}
        if names <= {process.info["name"] for process in psutil.process_iter(["name"]) if process.pid in users}:
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
