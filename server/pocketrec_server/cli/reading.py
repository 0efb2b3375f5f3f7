"""The flags of every command that reads a user's table."""

import functools
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pocketrec_server.importing.options import ReadOptions
from pocketrec_shared.cli.options import stacked

#: A file, or `-` for standard input. Pass it through `source`.
TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

_flags = stacked(
    click.option("--timezone", metavar="ZONE", help="The zone of rows that name none, such as Europe/Helsinki."),
    click.option("--encoding", metavar="NAME", help="For text that is not UTF-8 and has no BOM, such as cp1252."),
    click.option(
        "--columns",
        metavar="NAMES",
        callback=lambda ctx, param, text: tuple(name.strip() for name in text.split(",")) if text else (),
        help="The first columns in order (user,item,_,time), or renamings (Kunde=user,Notiz=_). _ drops a column.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"], False), help="How to read 01/02/2024."),
    click.option("--decimal", type=click.Choice(["point", "comma"], False), help="How to read 1.200 and 1,200."),
    click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `reading: ReadOptions`."""

    @functools.wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        flags = [field.name for field in fields(ReadOptions) if field.name in kwargs]
        reading = ReadOptions(**{name: kwargs.pop(name) for name in flags})
        return command(*args, reading=reading, **kwargs)

    return _flags(gathered)


def source(path: Path) -> Any:
    return sys.stdin.buffer if str(path) == "-" else path
