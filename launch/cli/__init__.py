"""The `disclose` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from launch.cli import (
    bench,
    clawback,
    experiment,
    rados,
    rehearsing,
    review,
    setting_up,
    verify,
)
from launch.cli import roles as attending
from launch.cli.options import with_groups
from launch.cli.terminal import say, warn
from protocol.errors import BadInput, DisclosureError

app = typer.Typer(
    help="Disclose every responsive document and as few others as possible. No trusted party.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, secrets among them
)


def _version(is_asked: bool) -> None:
    if is_asked:
        say(f"minimal-disclosure {version('minimal-disclosure')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Its one option acts through its callback."""


for command in (
    rehearsing.demo,
    rehearsing.plan,
    rehearsing.run,
    rehearsing.discover,
    setting_up.keygen,
    attending.check,
    attending.party,
    attending.produce,
    attending.request,
    attending.court,
    verify.verify,
    bench.bench,
    experiment.experiment,
):
    app.command()(with_groups(command))
app.add_typer(setting_up.matter_app, name="matter")
app.add_typer(review.app, name="review")
app.add_typer(clawback.app, name="clawback")
app.add_typer(rados.app, name="rados")


def main() -> None:
    """Exits with 0 for any outcome, 2 for bad input and 3 for a failed check or a faulty peer."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="disclose")
    except DisclosureError as error:
        warn("error:", error)
        sys.exit(2 if isinstance(error, BadInput) else 3)
    except MemoryError:
        warn("error: this machine ran out of memory. Free some, and run the command again")
        sys.exit(2)
