"""`disclose clawback`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import say, warn
from protocol.errors import BadInput

if TYPE_CHECKING:
    from launch.production.clawbacks import Clawback

app = typer.Typer(help="Take back a privileged document that was produced.", no_args_is_help=True)

_File = Annotated[Path, Argument(metavar="FILE", help="From the step before.")]
_Production = Annotated[Path, Argument(metavar="FOLDER", help="The production.")]
_Out = Annotated[Path, Option(metavar="FILE", help="A new file.")]


@app.command()
def request(
    matter: options.MatterFile,
    id: Annotated[str, Argument(help="The document's, as in your report.")],
    basis: Annotated[str, Option(metavar="TEXT", help="Such as attorney-client privilege.")],
    description: Annotated[str, Option(metavar="TEXT", help="The requester will read it.")],
    out: _Out = Path("clawback-request.json"),
    home: options.Home = Path(),
) -> None:
    """As the producer, sign a request for the court."""
    from launch.matter.clawback import ask
    from launch.matter.folder import open_matter

    with open_matter(matter, home, "producer", warn) as host:
        _save(out, ask(host, id, basis, description))
    say(f"Wrote {out}. Send it to the court.")


@app.command()
def rule(
    matter: options.MatterFile,
    file: _File,
    production: _Production,
    uphold: Annotated[
        bool | None, Option("--uphold/--deny", help="With neither, it only shows the request.")
    ] = None,
    note: Annotated[str, Option(metavar="TEXT", help="For the privilege log.")] = "",
    out: _Out = Path("clawback-ruling.json"),
    home: options.Home = Path(),
) -> None:
    """As the court, find the document in a copy of the production, and sign a ruling."""
    from launch.matter.clawback import ClawbackHearing
    from launch.matter.folder import open_matter

    with open_matter(matter, home, "court", warn) as host:
        hearing = ClawbackHearing(host, asked := _load(file), production)
        say(f"Basis: {asked.request.basis}\nDescription: {asked.request.description}")
        places = [str(production / copy.sealed_path) for copy in hearing.copies]
        say(f"Document: {', '.join(places) or 'it is not in the production'}")
        _warn_of_copies(hearing.elsewhere)
        if uphold is None:
            say("Read it, and run this again with --uphold or --deny.")
            return
        _save(out, hearing.rule(uphold, note))
    say(f"Wrote {out}. Send it to both sides.")


@app.command()
def apply(
    matter: options.MatterFile, file: _File, production: _Production, home: options.Home = Path()
) -> None:
    """As the requester, remove the document from the production and from your own folder."""
    from launch.matter import clawback
    from launch.matter.folder import open_matter

    with open_matter(matter, home, "requester", warn) as host:
        try:
            clawback.apply(host, ruled := _load(file), production.resolve())
        except OSError as error:
            raise BadInput(f"{production}: cannot be replaced: {error.strerror}") from None
    say(
        f"The document has left {production}, which still verifies, and your review page. Your own "
        "notes remain, and so does whatever quotes it. Copies that you exported, loaded or backed "
        "up are yours to destroy."
    )
    _warn_of_copies(ruled.ruling.elsewhere if ruled.ruling else [])


def _warn_of_copies(numbers: list[str]) -> None:
    if numbers:
        warn(
            f"warning: it is copied or quoted in {', '.join(numbers)}. That STAYS, unless the "
            "producer claws back the document that holds it too. Tell the producer."
        )


def _load(path: Path) -> "Clawback":
    import json

    import msgspec

    from launch.files import read_file
    from launch.production.clawbacks import Clawback

    data = read_file(path, 16 << 20)
    try:
        return msgspec.convert(json.loads(data), Clawback)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not a file from `disclose clawback`: {error}") from None


def _save(path: Path, paper: "Clawback") -> None:
    from launch.files import write_new_file
    from launch.production.formats import json_bytes

    write_new_file(path, json_bytes(paper))
