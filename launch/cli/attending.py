"""`disclose party`, `produce`, `request` and `court`. Run one again to resume it."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, warn
from protocol.errors import BadInput

if TYPE_CHECKING:
    import numpy as np

    from launch.matter.office import Office
    from launch.review.desk import Desk
    from protocol.corpus import Corpus

_MatterFile = Annotated[Path, Argument(metavar="MATTER", help="The agreed matter file.")]
_Port = Annotated[
    int, Option(min=0, max=65535, help="Of the review page, on loopback. By default, any.")
]


def party(matter: _MatterFile, home: options.Home = Path()) -> None:
    """Serve as one party of the committee, on the address that the matter file gives."""
    from launch.matter.office import open_office
    from launch.matter.people import outcome_line
    from launch.matter.status import verdict
    from launch.play import play_trent

    with open_office(matter, home, "party", warn) as office, progress_display() as progress:
        import torch

        import protocol.committee  # noqa: F401  (now, since no heartbeat goes out during an import)

        torch.set_num_threads(1)
        office.attend(play_trent, progress)
        say(outcome_line(office, str(verdict(office.state))))


def produce(
    matter: _MatterFile,
    data: options.Data,
    source: options.Source,
    privileged: options.Privileged = None,
    yes: Annotated[
        bool, Option("--yes", help="Deposit without asking, whatever would be disclosed.")
    ] = False,
    home: options.Home = Path(),
    port: _Port = 0,
) -> None:
    """Deposit documents as the producer. By default it uses featuriser.json beside MATTER."""
    from launch.cli.source import load_source
    from launch.matter import people
    from launch.matter.office import open_office
    from protocol.features.featuriser import digest
    from protocol.terms import Discovery, Strict

    with open_office(matter, home, "producer", warn) as office:
        policy = office.matter.agreement.policy
        if source.truth or (source.label is None and not isinstance(policy, Discovery)):
            raise BadInput("give your labels with --label COL; a real matter takes no --truth")
        saved = source.featuriser or matter.with_name("featuriser.json")
        source, format_1 = replace(source, featuriser=saved), office.matter.format == 1
        with progress_display() as progress:
            loaded = load_source(data, source, progress, privileged, format_1)
        held = loaded.rehearsal.producer
        corpus = held.corpus()
        as_marked = replace(corpus, privileged=loaded.marks)
        if loaded.marks != loaded.privileged and people.has_deposited(
            office, as_marked, held.labels
        ):
            warn(
                "warning: those copies were deposited unmarked, and CAN BE DISCLOSED if you go on."
            )
            corpus = as_marked
        if digest(corpus.featuriser) != office.matter.agreement.featuriser:
            raise BadInput(f"{saved}: not the featuriser that the matter file pins")
        if isinstance(policy, Strict):
            loaded.rehearsal.require_labels(loaded.rehearsal.with_text, "The proof needs them all")
        if not people.require_same_inputs(office, corpus, held.labels):
            _preview(office, corpus, held.labels, yes)
            _confirm_marks(loaded.notices, yes)
        with (
            _at_desk(office, port, isinstance(policy, Discovery)) as desk,
            progress_display() as progress,
        ):
            people.produce(office, desk, corpus, held.labels, progress)


def request(
    matter: _MatterFile,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default `production`, in the home folder.")
    ] = None,
    bates: Annotated[str, Option(metavar="PREFIX", help="Of the Bates numbers.")] = "DOC",
    home: options.Home = Path(),
    port: _Port = 0,
) -> None:
    """Receive and review documents as the requester."""
    from launch.matter import people
    from launch.matter.office import open_office
    from launch.output import prepare_folder
    from launch.production.bates import checked_prefix

    with open_office(matter, home, "requester", warn) as office:
        checked_prefix(bates)
        folder = (out or home / "production").resolve()
        if office.state.get("out") != bytes(folder):  # else it is ours, perhaps half written
            prepare_folder(folder)
            office.state.put("out", bytes(folder))
        with _at_desk(office, port) as desk, progress_display() as progress:
            people.request(office, desk, folder, bates, progress)


def court(matter: _MatterFile, home: options.Home = Path(), port: _Port = 0) -> None:
    """Rule on disputed labels and on claims of privilege."""
    from launch.matter import people
    from launch.matter.office import open_office

    with (
        open_office(matter, home, "court", warn) as office,
        _at_desk(office, port) as desk,
        progress_display() as progress,
    ):
        people.judge(office, desk, progress)


@contextlib.contextmanager
def _at_desk(office: "Office", port: int, with_page: bool = True) -> Iterator["Desk"]:
    from launch.matter.people import SUMMARY
    from launch.review.desk import Desk
    from launch.review.server import serving
    from launch.verdict import FORMAT_1_RULES

    desk = Desk(office.state)
    if office.matter.format == 1 and not office.state.get(SUMMARY):
        warn(f"warning: {FORMAT_1_RULES}")
    with contextlib.ExitStack() as page:
        if with_page and not office.state.get(SUMMARY):
            warn(f"Review page: {page.enter_context(serving(desk, port))}")
        yield desk
    say((office.state.get(SUMMARY) or b"").decode())


def _preview(office: "Office", corpus: "Corpus", labels: "np.ndarray", yes: bool) -> None:
    from launch.plan import foresee

    with progress_display() as progress:
        outlook, everything = foresee(corpus, labels, office.matter.agreement.policy, progress)
    warn(outlook)
    if everything and not yes:
        question = "EVERY document would be disclosed. Deposit anyway?"
        if not sys.stdin.isatty():
            raise BadInput("every document would be disclosed; nothing was deposited. See --yes")
        if not typer.confirm(question, err=True):
            raise BadInput("nothing was deposited")


def _confirm_marks(notices: list[tuple[str, str, str]], yes: bool) -> None:
    from protocol.documents.marks import NEAR_COPY, THREAD

    if count := sum(kind in (NEAR_COPY, THREAD) for _, kind, _ in notices):
        warn(
            f"warning: {count:,} documents that are related to privileged ones are NOT marked, and "
            "can be disclosed. No mark can be added after the deposit."
        )
        if not yes and sys.stdin.isatty() and not typer.confirm("Deposit anyway?", err=True):
            raise BadInput("nothing was deposited")
