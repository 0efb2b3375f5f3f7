"""A command group that imports a command only to run it, and shows a named error as one line."""

import gc
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from pocketrec_shared.errors import PocketRecError


class LazyGroup(click.Group):
    """`lazy` maps a command's name to its `"module:attribute"` within `package`, and its line in `--help`."""

    def __init__(self, *args: Any, package: str, lazy: Mapping[str, tuple[str, str]], **kwargs: Any) -> None:
        kwargs["context_settings"] = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
        super().__init__(*args, **kwargs)
        self._package = package
        self._lazy = lazy

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """As a whole process. Searching what was imported for garbage would be a quarter of a short command's time."""
        gc.disable()
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._lazy)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return None
        module, attribute = self._lazy[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"{self._package}.{module}"), attribute)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self._lazy.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe, such as `head`, has had enough.
        except (PocketRecError, OSError) as error:
            raise click.ClickException(str(error)) from error
