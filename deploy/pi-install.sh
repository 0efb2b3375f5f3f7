#!/bin/sh
# Installs the PocketRec agent on 64-bit Raspberry Pi OS or Debian, joins it to a server, and starts it now and at
# every boot. Running it again upgrades the agent and keeps its data.
set -eu
umask 022

usage() {
    cat <<'END'
Usage: sudo sh deploy/pi-install.sh [--token TOKEN] [--user NAME] [SOURCE]
  SOURCE   what pip installs: a checkout, a wheel or a git URL. Default: the checkout that holds this script.
  --token  a token from `pocketrec-server invite`
  --user   whose agent it is. Default: who ran sudo.
END
}

fail() {
    echo "Error: $1" >&2
    exit 1
}

here="$(cd "$(dirname "$0")" && pwd)"
token="" user="${SUDO_USER:-}" source="$here/.."
while [ $# -gt 0 ]; do
    case "$1" in
        --token) [ $# -gt 1 ] || fail "--token needs a value"; token="$2"; shift ;;
        --user) [ $# -gt 1 ] || fail "--user needs a value"; user="$2"; shift ;;
        -h | --help) usage; exit 0 ;;
        -*) usage >&2; fail "there is no option $1" ;;
        *) source="$1" ;;
    esac
    shift
done

[ "$(id -u)" = 0 ] || fail "run this with sudo"
[ -d "$here/systemd" ] || fail "this script needs the rest of deploy/ beside it"
case "$user" in "" | root) fail "the agent does not run as root: name its user with --user" ;; esac
home="$(getent passwd "$user" | cut -d: -f6)"
[ -d "$home" ] || fail "there is no user $user with a home folder"
# Not uname: a 32-bit system on a Pi 4 or 5 has a 64-bit kernel.
[ "$(getconf LONG_BIT)" = 64 ] || fail "onnxruntime has no 32-bit build: install the 64-bit Raspberry Pi OS"

apt-get -q update
DEBIAN_FRONTEND=noninteractive apt-get -q install -y python3-venv git
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "Python 3.11 is needed, as from Bookworm on"

# DESTDIR stages the files somewhere else, as for a test.
venv="${DESTDIR:-}/opt/pocketrec-agent" units="${DESTDIR:-}/etc/systemd/system" bin="${DESTDIR:-}/usr/local/bin"
data="$home/.local/share/pocketrec/agent" service="pocketrec-agent@$user.service"

as_user() {
    runuser -u "$user" -- "$@"
}

agent() {
    as_user "$venv/bin/pocketrec-agent" --data "$data" "$@"
}

python3 -m venv "$venv"
"$venv/bin/python" -m pip install --upgrade "$source"
mkdir -p "$bin" "$units/pocketrec-.service.d" "$units/$service.d"
ln -sf "$venv/bin/pocketrec-agent" "$bin/pocketrec-agent"
install -m 644 "$here/systemd/pocketrec-agent@.service" "$units"
install -m 644 "$here/systemd/pocketrec-.service.d/hardening.conf" "$units/pocketrec-.service.d"
printf '[Service]\nReadWritePaths="%s"\n' "$data" >"$units/$service.d/data.conf"

cd /
as_user install -d -m 700 "$data"
if [ -n "$token" ]; then
    if agent status --json | grep -q '"device": *"'; then
        echo "This device has joined already, so the token was not used. To use it: pocketrec-agent join --replace TOKEN"
    else
        agent join "$token"
    fi
fi

systemctl daemon-reload
systemctl enable "$service"
systemctl restart "$service"
agent doctor || true
echo "Installed. Its log: journalctl -u $service"
