"""The flags that several commands share."""

import click

from pocketrec_agent.sensing.settings import parse_position
from pocketrec_shared.cli.options import pairs_option, stacked

moment_options = stacked(
    click.option(
        "--at",
        metavar="LAT,LON",
        callback=lambda _ctx, _param, text: None if text is None else parse_position(text),
        help="The position. Default: as sensed.",
    ),
    click.option("--time", metavar="TIME", help="ISO 8601 or Unix seconds. Default: now."),
    pairs_option("--context", "context", click.STRING, "NAME=VALUE", "Such as interest=coffee. Can be repeated."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
