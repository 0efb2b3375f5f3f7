"""Runs either program with a fault built in: `python -m tests.support.rigged FAULT VALUE PACKAGE ARGUMENTS`."""

import os
import re
import resource
import runpy
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path


def run_rigged(program, fault, value, *arguments):
    _, _, package, *rest = program.command(*arguments)
    command = [sys.executable, "-m", "tests.support.rigged", fault, str(value), package, *rest]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=180)


def kill_at(program, step, *arguments):
    """`step` is a pattern for an SQL statement, or for an audit event of Python's followed by its arguments."""
    result = run_rigged(program, "die_at", step, *arguments)
    assert result.returncode == -signal.SIGKILL, result.stderr


def die_at(pattern):
    step, connect = re.compile(pattern), sqlite3.connect

    def check(text):
        if step.search(text):
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(check)
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = traced
    watched = ("os.rename", "os.remove", "subprocess.Popen")
    sys.addaudithook(lambda event, arguments: event in watched and check(f"{event} {arguments}"))


def shift_clock(seconds):
    true_time = time.time
    time.time = lambda: true_time() + float(seconds)


def cap_memory(mib):
    resource.setrlimit(resource.RLIMIT_DATA, (int(mib) << 20, int(mib) << 20))


if __name__ == "__main__":
    _, fault, value, *sys.argv = sys.argv
    {"die_at": die_at, "shift_clock": shift_clock, "cap_memory": cap_memory}[fault](value)
    runpy.run_module(sys.argv[0], run_name="__main__")
