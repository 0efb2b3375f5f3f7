"""Progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_BAR_WIDTH = 24
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def shown_progress() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and elsewhere a line for each step."""
    on_terminal, last_step = sys.stderr.isatty(), None

    def show(step: str, share: float) -> None:
        nonlocal last_step
        if on_terminal:
            bar = "#" * round(share * _BAR_WIDTH)
            click.echo(f"{_CLEAR_LINE}[{bar:.<{_BAR_WIDTH}}] {share:4.0%} {step}", err=True, nl=False)
        elif step != last_step:
            click.echo(f"{share:4.0%} {step}", err=True)
        last_step = step

    try:
        yield show
    finally:
        if on_terminal:
            click.echo(_CLEAR_LINE, err=True, nl=False)
