"""`disclose demo`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say
from launch.local.fork_server import warm_up


def demo(
    committee: options.CommitteeOptions,
    only: Annotated[
        Literal["honest", "hiding", "mailbox", "cheating"] | None,
        Option(help="Run just one of the matters."),
    ] = None,
    engine: options.Engine = "mpc",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for each matter's production.")
    ] = None,
) -> None:
    """Run matters on breast-cancer records and on a fictional mailbox, and catch a party out."""
    warm_up(chosen := committee.given(engine))
    from launch.demo import CHEATING, MATTERS, cheating_party
    from launch.production.writing import prepare_folder, write_production
    from launch.reporting.summary import summary

    if out:
        prepare_folder(out)
    trent = f"{committee.parties} CrypTen parties" if engine == "mpc" else "one trusted party"
    say(f"A producer, a requester, a court and {trent} each run in a process of their own.")
    for name in [name for name in MATTERS if only in (name, None)]:
        story, play = MATTERS[name]
        say(f"\n{story}\n")
        with progress_display() as progress:
            result, responsive = play(chosen, progress)
        say(summary(result))
        arrived = len(responsive.intersection(result.disclosed))
        say(f"\nAgainst the true labels: {arrived} of {len(responsive)} responsive ones arrived.")
        if out:
            write_production(result, out / name)
            say(f"Its report is {out / name / 'report.html'}")
    if only in ("cheating", None):
        say(f"\n{CHEATING}\n")
        with progress_display() as progress:
            ending = cheating_party(chosen, progress)
        say(ending)
