"""`demo`."""

import signal
import tempfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pocketrec_server.cli.progress import shown_progress
from pocketrec_server.cli.reading import read_options
from pocketrec_server.demo.processes import DemoError
from pocketrec_server.demo.story import Story
from pocketrec_server.demo.town import write_town
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.settings import Settings, load_settings
from pocketrec_shared.cli.tables import echo_table, printable

_DEMO_FOLDER = "demo"


@click.command()
@click.option(
    "--from",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with events.csv or items.csv, and perhaps trust.csv and tags.csv. Default: a synthetic town.",
)
@click.option("--once", is_flag=True, help="Exit at the end, instead of leaving the console running.")
@read_options
@click.pass_context
def demo(ctx: click.Context, folder: Path | None, once: bool, reading: ReadOptions) -> None:
    """Run the whole loop with a real server and real agents: import, sync, train, release, recommend offline.

    It works in a temporary folder, and removes it. To keep what it makes, give an empty folder as --data.
    """
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with ExitStack() as stack:
        settings = _settings(ctx, stack)
        run_dir = Path(tempfile.mkdtemp(dir=settings.data_dir / _DEMO_FOLDER, prefix="run-"))
        story = Story(settings, run_dir, stack, _say)

        _heading(f"1. Import {folder or 'a synthetic town'}")
        if folder is None:
            write_town(run_dir, datetime.now(UTC).date())
        story.import_files(folder or run_dir, reading)
        _heading("2. Devices join the server, and send what their owners choose")
        story.join_devices()
        _heading("3. The server trains, and sends the release back")
        with shown_progress() as progress:
            story.train(progress)
        story.deliver()
        _heading("4. A device recommends with no network")
        _recommend_offline(story)

        if not once:
            _heading("The server and the devices keep running. Press Ctrl-C to stop them.")
            with suppress(KeyboardInterrupt):
                for line in (story.touch_page(), *story.console()):
                    _say(line)
                story.keep_serving()


def _settings(ctx: click.Context, stack: ExitStack) -> Settings:
    if ctx.find_root().get_parameter_source("data_dir") is ParameterSource.COMMANDLINE:
        data_dir: Path = ctx.obj.data_dir
        if data_dir.exists() and any(data_dir.iterdir()) and not (data_dir / _DEMO_FOLDER).is_dir():
            raise DemoError(f"{data_dir} is in use, and the demo would add made-up events to it: give an empty folder")
    else:
        data_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pocketrec-demo-")))
    for folder in (data_dir, data_dir / _DEMO_FOLDER):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return load_settings(data_dir, {})


def _recommend_offline(story: Story) -> None:
    scenes, lines = story.cut_off(), []
    _say("A * marks the skyline: no other item beats it on match, people and nearness at once.")
    for scene in scenes:
        _show(scene.title, lines := story.list_for(scene))
    if lines:
        story.refuse(lines[0]["item"])
        _show(f'After "never again" to {lines[0]["title"]}, still offline', story.list_for(scenes[-1]))
        click.echo()
    story.reconnect(expected=1 if lines else 0)


def _show(title: str, lines: list[dict[str, Any]]) -> None:
    click.secho(f"\n   {printable(title)}", fg="cyan")
    rows = [
        (f"{rank:>4}", "*" * line["skyline"], line["title"], line["category"], "; ".join(line["reasons"]))
        for rank, line in enumerate(lines, 1)
    ]
    echo_table((), rows)
    if not rows:
        _say("Nothing can be offered then.")


def _heading(text: str) -> None:
    click.secho(f"\n{printable(text)}", bold=True)


def _say(text: str) -> None:
    click.echo(f"   {printable(text)}")
