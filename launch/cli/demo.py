"""`disclose demo`."""

from typing import Annotated, Literal

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say
from launch.local.fork_server import warm_up


def demo(
    committee: options.CommitteeOptions,
    only: Annotated[
        Literal["honest", "hiding", "mailbox"] | None, Option(help="Run just one of the matters.")
    ] = None,
    engine: options.Engine = "mpc",
) -> None:
    """Run three matters: two on breast-cancer records, and an audit of a fictional mailbox."""
    warm_up(chosen := committee.given(engine))
    from launch.demo import MATTERS
    from launch.reporting.summary import summary

    trent = f"{committee.parties} CrypTen parties" if engine == "mpc" else "one trusted party"
    say(f"A producer, a requester, a court and {trent} each run in a process of their own.")
    for name in [only] if only else MATTERS:
        story, play = MATTERS[name]
        say(f"\n{story}\n")
        with progress_display() as progress:
            result, responsive = play(chosen, progress)
        say(summary(result))
        arrived = len(responsive.intersection(result.disclosed))
        say(f"\nAgainst the true labels: {arrived} of {len(responsive)} responsive ones arrived.")
