#!/bin/sh
# Installs the PocketRec agent under Termux, joins it to a server, and starts it now and at every boot.
# Running it again upgrades the agent and keeps its data.
set -eu

usage() {
    cat <<'END'
Usage: sh termux-install.sh [--token TOKEN] [--wake-lock] [SOURCE]
  SOURCE       what pip installs: a checkout, a wheel or a git URL. Default: the checkout that holds this script.
  --token      a token from `pocketrec-server invite`
  --wake-lock  keep sensing while the phone sleeps, at some cost in battery
END
}

fail() {
    echo "Error: $1" >&2
    exit 1
}

token="" wake_lock="" source="$(dirname "$0")/.."
while [ $# -gt 0 ]; do
    case "$1" in
        --token) [ $# -gt 1 ] || fail "--token needs a value"; token="$2"; shift ;;
        --wake-lock) wake_lock="termux-wake-lock" ;;
        -h | --help) usage; exit 0 ;;
        -*) usage >&2; fail "there is no option $1" ;;
        *) source="$1" ;;
    esac
    shift
done

if [ -z "${PREFIX:-}" ] || ! command -v pkg >/dev/null; then
    fail "this script is for Termux on Android"
fi
if [ -d "$source" ] && [ ! -f "$source/pyproject.toml" ]; then
    fail "$source is no checkout of PocketRec: name a checkout, a wheel or a git URL"
fi

venv="$HOME/.local/share/pocketrec-venv"
agent="$venv/bin/pocketrec-agent"
service="$PREFIX/var/service/pocketrec"

# PyPI has no Android builds of the compiled libraries, so they come from Termux, and the venv sees them.
pkg install -y python python-pip python-numpy python-onnxruntime python-psutil python-cryptography \
    termux-api termux-services git
python -m venv --system-site-packages --upgrade "$venv"
"$venv/bin/python" -m pip install --upgrade "$source"
ln -sf "$agent" "$PREFIX/bin/pocketrec-agent"

[ -z "$token" ] || "$agent" join "$token"

# runit starts the agent again whenever Android kills it, and svlogd keeps its log to a bounded size.
mkdir -p "$service/log" "$HOME/.termux/boot"
printf '#!%s/bin/sh\nexec "%s" run 2>&1\n' "$PREFIX" "$agent" >"$service/run"
printf '#!%s/bin/sh\nsleep 10\n' "$PREFIX" >"$service/finish"
ln -sf "$PREFIX/share/termux-services/svlogger" "$service/log/run"
cat >"$HOME/.termux/boot/pocketrec" <<END
#!$PREFIX/bin/sh
$wake_lock
. "$PREFIX/etc/profile.d/start-services.sh"
END
chmod +x "$service/run" "$service/finish" "$HOME/.termux/boot/pocketrec"

# After an upgrade this ends the old agent, and runit starts the new one. On a first install there is none to end.
SVDIR="$PREFIX/var/service" sv term pocketrec >/dev/null 2>&1 || true
"$HOME/.termux/boot/pocketrec"

"$agent" doctor
cat <<'END'

Two steps are left that no script can take:
  1. Install the Termux:API and Termux:Boot apps from the same store as Termux, and open each once.
  2. In Android's settings, exempt Termux and Termux:API from battery optimisation.
END
