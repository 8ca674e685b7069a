"""`disclose review`."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from launch.cli.options import Home
from launch.cli.terminal import say, warn
from protocol.errors import BadInput

if TYPE_CHECKING:
    from launch.review.desk import Desk
    from launch.review.store import Batch

app = typer.Typer(
    help="Review in a spreadsheet, or while the role is not running.", no_args_is_help=True
)


@app.command()
def export(
    file: Annotated[Path, Argument(help="A new CSV file.", show_default=False)],
    home: Home = Path(),
) -> None:
    """Write the open batch, with the decisions so far, as CSV."""
    from launch.files import require_new, write_new_file
    from launch.review.sheet import export_sheet

    desk, batch = _open_batch(home)
    require_new(file)
    write_new_file(file, export_sheet(desk, batch))
    say(f"Wrote {file}: {_progress(desk, batch)}.")
    if batch.task == "screen":
        say("Fill in privilege with claimed or released. A claim needs a basis and a description.")
    else:
        say("Fill in label with responsive or not responsive.")
    if batch.task == "privilege":
        say("Fill in privilege with upheld or denied. Notes go into the requester's privilege log.")


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="A table with id and label.", show_default=False)],
    home: Home = Path(),
    submit: Annotated[
        bool, Option("--submit", help="Then submit the batch, which cannot be undone.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Where the file differs from what is saved, take the file.")
    ] = False,
    keep: Annotated[
        bool, Option("--keep", help="There, keep what is saved, and add the file's notes to it.")
    ] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, such as cp1251 or gbk.")
    ] = None,
) -> None:
    """Save the decisions in a CSV file. A blank cell changes nothing, and a conflict stops it."""
    from launch.review.sheet import import_sheet

    if replace and keep:
        raise BadInput("give either --replace or --keep")
    desk, batch = _open_batch(home)
    winner: Literal["sheet", "saved"] | None = "sheet" if replace else "saved" if keep else None
    conflicts = import_sheet(desk, batch, file, winner=winner, encoding=encoding, notify=warn)
    heading = {"sheet": "Replaced", "saved": "Kept", None: "Conflict"}[winner]
    for conflict in conflicts:
        warn(f"{heading}: {conflict}.")
    if conflicts and not winner:
        raise BadInput(
            f"{file} contradicts what is saved, so nothing was imported. Blank those cells, or "
            "add --keep to keep what is saved, or --replace to correct it"
        )
    say(f"Saved: {_progress(desk, batch)}.")
    if submit:
        desk.submit(batch.key)
        say("The batch is submitted.")
    else:
        say("The batch is still open. Submit it on the review page, or with --submit.")


@app.command()
def page(
    home: Home = Path(),
    port: Annotated[int, Option(min=0, max=65535, help="On loopback. By default, any.")] = 0,
) -> None:
    """Serve the review page by itself, to read earlier batches or to go on with the open one."""
    from launch.review.desk import Desk
    from launch.review.server import serving
    from launch.session.state import State
    from launch.session.status import news

    state = State(home, create=False)
    with serving(Desk(state), port, lambda: news(state)) as address, suppress(KeyboardInterrupt):
        warn(f"Review page: {address}\nPress Ctrl-C to end it.")
        threading.Event().wait()


def _open_batch(home: Path) -> tuple["Desk", "Batch"]:
    from launch.review.desk import Desk
    from launch.session.state import State

    desk = Desk(State(home, create=False))
    if (batch := desk.open_batch()) is None:
        raise BadInput(f"{home}: there is nothing to review now")
    return desk, batch


def _progress(desk: "Desk", batch: "Batch") -> str:
    return f"{desk.decided(batch):,} of {batch.total:,} decided"
