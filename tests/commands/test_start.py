"""Commands import only what they use."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "unused"),
    [
        ("pocketrec_server.cli.{devices,invite,items,pack,releases,rights}", {"alembic", "numpy", "polars"}),
        ("pocketrec_server.cli.{results,transfer}", {"numpy", "onnxruntime"}),
        ("pocketrec_server.cli.{serve}", {"numba", "onnx", "polars", "scipy"}),
        ("pocketrec_agent.cli.{doctor,join,sense,status,sync}", {"flask", "numpy", "sqlite_utils"}),
    ],
)
def test_a_command_starts_without_the_libraries_of_others(modules, unused):
    package, names = modules.removesuffix("}").split("{")
    program = f"import sys, {', '.join(package + name for name in names.split(','))}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert unused.isdisjoint(loaded)
