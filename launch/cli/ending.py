"""What a command does with a matter's result."""

from pathlib import Path

from launch.cli.terminal import say, say_json, warn
from launch.production.manifest import Stamps
from launch.production.writing import write_production
from launch.result import Result


def announce(
    result: Result,
    summary: str,
    json: bool,
    out: Path | None,
    more: dict[str, object],
    stamps: Stamps | None = None,
) -> None:
    """`more` goes into the printed JSON, and not to the requester's folder."""
    if json:
        say_json({**result.as_json(), **more})
    else:
        say(summary)
    if out:
        write_production(result, out, bates=stamps)
        warn(f"The requester's documents are in {out}; start with report.html")
