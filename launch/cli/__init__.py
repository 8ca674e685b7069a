"""The `disclose` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from launch.cli import (
    clawback,
    experiment,
    rados,
    rehearsing,
    review,
    roles,
    scripts,
    setting_up,
    verify,
)
from launch.cli.options import with_groups
from launch.cli.terminal import say, warn
from protocol.errors import BadInput, DisclosureError

_COMMANDS = (
    rehearsing.demo,
    rehearsing.plan,
    rehearsing.run,
    rehearsing.discover,
    setting_up.keygen,
    roles.check,
    roles.party,
    roles.produce,
    roles.request,
    roles.court,
    verify.verify,
    experiment.bench,
    experiment.experiment,
)


def application(asked: str | None = None) -> typer.Typer:
    """The whole command. With the subcommand that is `asked` for, the others are only listed."""
    app = typer.Typer(
        help="Disclose every responsive document and as few others as possible. No trusted party.",
        callback=_before_any_command,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, secrets among them
    )

    def with_flags(command: Callable[..., None]) -> Callable[..., None]:
        return with_groups(command) if asked in (None, command.__name__) else lambda: None

    for command in _COMMANDS:
        app.command(command.__name__, help=command.__doc__)(with_flags(command))
    running = app.command(
        "crypten", help=scripts.crypten.__doc__, context_settings=scripts.PASSES_ON
    )
    running(with_flags(scripts.crypten))
    matter = setting_up.matter
    app.add_typer(setting_up.app, name="matter", help=matter.__doc__, callback=with_flags(matter))
    app.add_typer(review.app, name="review")
    app.add_typer(clawback.app, name="clawback")
    app.add_typer(rados.app, name="rados")
    return app


def _version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"minimal-disclosure {version('minimal-disclosure')}")
        raise typer.Exit


def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Its one option acts through its callback."""


def main() -> None:
    """Exits with 0 for any outcome, 2 for bad input and 3 for a failed check or a faulty peer."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    asked = next((word for word in sys.argv[1:] if not word.startswith("-")), "")
    try:
        application(asked)(prog_name="disclose")
    except DisclosureError as error:
        warn("error:", error)
        sys.exit(2 if isinstance(error, BadInput) else 3)
    except MemoryError:
        warn("error: this machine ran out of memory. Free some, and run the command again")
        sys.exit(2)
