"""A command group that imports a command only to run it, and shows a named error as one line."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from pocketrec_shared.errors import PocketRecError


class LazyGroup(click.Group):
    """`lazy` maps a command's name to `"module:attribute"`."""

    def __init__(self, *args: Any, lazy: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._lazy)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return None
        module, attribute = self._lazy[cmd_name].split(":")
        command: click.Command = getattr(import_module(module), attribute)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it.
        except (PocketRecError, OSError) as error:
            raise click.ClickException(str(error)) from error
