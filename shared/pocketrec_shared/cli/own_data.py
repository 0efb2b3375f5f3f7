"""Printing what the server holds about a person, for them and for the operator alike."""

from collections.abc import Mapping
from typing import Any

import click

from pocketrec_shared.cli.tables import echo_table, printable

_SHARING = {True: "with all who trust them", False: "off, but for requests accepted since", None: "never chosen"}


def echo_summary(summary: Mapping[str, Any]) -> None:
    for name, value in {**summary, "shares": _SHARING[summary["shares"]]}.items():
        click.echo(printable(f"{name}: {value}"))


def echo_circle(circle: Mapping[str, Any]) -> None:
    rows = [
        (edge["user"], relation, "yes" if edge["shares"] else "no")
        for side, relation in (("trusting", "is trusted"), ("trusted_by", "trusts"))
        for edge in circle[side]
    ]
    rows += [(user, "was asked, and has not answered", None) for user in circle["asked"]]
    rows += [(user, "asks, and waits for an answer", None) for user in circle["asked_by"]]
    if rows:
        echo_table(("person", "relation", "shared"), rows)
    else:
        click.echo("No trust, and no requests.")
