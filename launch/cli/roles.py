"""`disclose party`, `produce`, `request` and `court`. Run one again to resume it."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, warn
from protocol.errors import BadInput, DisclosureError

if TYPE_CHECKING:
    import numpy as np

    from launch.hosts.host import Host
    from launch.review.desk import Desk
    from protocol.documents.intake import DealtWith
    from protocol.features.corpus import Corpus

_Port = Annotated[
    int, Option(min=0, max=65535, help="Of the review page, on loopback. By default, any.")
]


def party(
    matter: options.MatterFile, home: options.Home = Path(), listen: options.Listen = None
) -> None:
    """Serve as one party of the committee, on the address that the matter file gives."""
    from launch.hosts.clients import outcome_line
    from launch.hosts.host import open_host
    from launch.hosts.status import verdict
    from launch.matter.play import play_trent

    with open_host(matter, home, "party", warn, listen) as host, progress_display() as progress:
        import torch

        import protocol.trent.committee  # noqa: F401

        host.matter.roster.engine.load()  # now, since no heartbeat goes out during an import

        torch.set_num_threads(1)
        host.attend(play_trent, progress)
        say(outcome_line(host, str(verdict(host.state))))


def produce(
    matter: options.MatterFile,
    data: options.Sources,
    source: options.Source,
    privileged: options.Privileged = None,
    yes: Annotated[
        bool, Option("--yes", help="Deposit without asking, whatever would be disclosed.")
    ] = False,
    screen: Annotated[
        bool, Option("--screen", help="Screen each batch for privilege before it is released.")
    ] = False,
    home: options.Home = Path(),
    port: _Port = 0,
) -> None:
    """Deposit documents as the producer. By default it uses featuriser.json beside MATTER."""
    from launch.cli.source import load_source
    from launch.hosts import clients as people
    from launch.hosts.host import open_host
    from protocol.features.corpus import UNLABELLED
    from protocol.features.featuriser import digest

    with open_host(matter, home, "producer", warn) as host:
        policy, scope = host.matter.agreement.policy, host.matter.agreement.scope
        if source.truth or (source.label is None and not policy.labels_on_request):
            raise BadInput("give your labels with --label COL; a real matter takes no --truth")
        saved = source.featuriser or matter.with_name("featuriser.json")
        source, format_1 = replace(source, featuriser=saved), host.matter.format == 1
        done = _dealt_with(host, source.after or [])
        with progress_display() as progress:
            loaded = load_source(data, source, progress, privileged, format_1, policy, scope, done)
        held = loaded.inputs.producer
        corpus = loaded.inputs.corpus()
        as_marked = replace(corpus, privileged=loaded.marks)
        if loaded.marks != loaded.privileged and people.has_deposited(host, as_marked, held.labels):
            warn(
                "warning: those copies were deposited unmarked, and CAN BE DISCLOSED if you go on."
            )
            corpus = as_marked
        if digest(corpus.featuriser) != host.matter.agreement.featuriser:
            raise BadInput(f"{saved}: not the featuriser that the matter file pins")
        if screen and not loaded.intake:
            raise BadInput("a table's row cannot be privileged, so there is nothing to --screen")
        if not (policy.blank_labels or policy.labels_on_request):
            loaded.inputs.require_labels(loaded.inputs.with_text, "The proof needs them all")
        if not people.require_same_inputs(host, corpus, held.labels):
            _confirm_reading(loaded.notices, yes)
            _preview(host, corpus, held.labels, yes)
            _confirm_marks(loaded.notices, yes)
        has_blanks = policy.reviews_blanks and UNLABELLED in held.labels
        reviews = people.screens(host, screen) or policy.labels_on_request or has_blanks
        with _at_desk(host, port, reviews) as desk, progress_display() as progress:
            people.produce(host, desk, corpus, held.labels, progress)


def request(
    matter: options.MatterFile,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default `production`, in the home folder.")
    ] = None,
    bates: options.Bates = None,
    bates_start: options.BatesStart = None,
    home: options.Home = Path(),
    port: _Port = 0,
) -> None:
    """Receive and review documents as the requester."""
    from launch.hosts import clients as people
    from launch.hosts import delivery
    from launch.hosts.host import open_host

    with open_host(matter, home, "requester", warn) as host:
        stamps = delivery.stamps(host, bates, bates_start)
        delivery.claim_folder(host.state, folder := (out or home / "production").resolve())
        with _at_desk(host, port) as desk, progress_display() as progress:
            people.request(host, desk, folder, stamps, progress)


def court(matter: options.MatterFile, home: options.Home = Path(), port: _Port = 0) -> None:
    """Rule on disputed labels and on claims of privilege."""
    from launch.hosts import clients as people
    from launch.hosts.host import open_host

    with (
        open_host(matter, home, "court", warn) as host,
        _at_desk(host, port) as desk,
        progress_display() as progress,
    ):
        people.judge(host, desk, progress)


@contextlib.contextmanager
def _at_desk(host: "Host", port: int, with_page: bool = True) -> Iterator["Desk"]:
    from launch.hosts.status import SUMMARY, news, verdict
    from launch.reporting.summary import FORMAT_1_RULES
    from launch.review.desk import Desk
    from launch.review.server import serving

    desk, last_news = Desk(host.state), dict[str, object]()
    if host.matter.format == 1 and not verdict(host.state):
        warn(f"warning: {FORMAT_1_RULES}")
    with contextlib.ExitStack() as page:
        if with_page and not verdict(host.state):
            address = page.enter_context(serving(desk, port, lambda: news(host.state) | last_news))
            warn(f"Review page: {address}")
        try:
            yield desk
        except DisclosureError as error:
            last_news |= {"ending": str(error), "failed": True}
            raise
        finally:
            last_news["leaving"] = True
    say((host.state.get(SUMMARY) or b"").decode())


def _dealt_with(host: "Host", folders: list[Path]) -> "DealtWith":
    """Leaving out anything else would withhold it in silence."""
    from launch.hosts.accounts import dealt_with

    agreed = host.matter.agreement
    earlier = dealt_with(folders, agreed.request, is_real=True)
    if earlier.matters != set(named := agreed.earlier.matters if agreed.earlier else ()):
        raise BadInput(
            f"the matter file follows {len(named)} earlier matters. Give --after once for each, "
            "with your folder for it or its production, and for no other"
        )
    return earlier


def _preview(host: "Host", corpus: "Corpus", labels: "np.ndarray", yes: bool) -> None:
    from launch.reporting.plan import foresee

    with progress_display() as progress:
        outlook, everything = foresee(corpus, labels, host.matter.agreement.policy, progress)
    warn(outlook)
    if everything and not yes:
        question = "EVERY document would be disclosed. Deposit anyway?"
        if not sys.stdin.isatty():
            raise BadInput("every document would be disclosed; nothing was deposited. See --yes")
        if not typer.confirm(question, err=True):
            raise BadInput("nothing was deposited")


def _confirm_reading(notices: list[tuple[str, str, str]], yes: bool) -> None:
    """Each can be mended now, and not after the deposit."""
    from protocol.documents.intake import CONFLICT
    from protocol.documents.version2.files import NEEDS_TESSERACT

    for kind, problem in (
        (CONFLICT, "have duplicates with another label"),
        (NEEDS_TESSERACT, "have scans that Tesseract would read"),
    ):
        if not yes and (count := len({id_ for id_, its, _ in notices if its == kind})):
            question = f"{count:,} documents {problem}"
            if not (sys.stdin.isatty() and typer.confirm(f"{question}. Deposit anyway?", err=True)):
                raise BadInput(f"{question}; nothing was deposited. Mend that, or see --yes")


def _confirm_marks(notices: list[tuple[str, str, str]], yes: bool) -> None:
    from protocol.documents.marks import NEAR_COPY, THREAD

    if count := sum(kind in (NEAR_COPY, THREAD) for _, kind, _ in notices):
        warn(
            f"warning: {count:,} documents that are related to privileged ones are NOT marked, and "
            "can be disclosed. No mark can be added after the deposit."
        )
        if not yes and sys.stdin.isatty() and not typer.confirm("Deposit anyway?", err=True):
            raise BadInput("nothing was deposited")
