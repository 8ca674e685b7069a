"""`disclose party`, `produce`, `request` and `court`. Run one again to resume it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, warn
from protocol.errors import DisclosureError

if TYPE_CHECKING:
    from launch.hosts.host import Host
    from launch.review.desk import Desk

_Port = Annotated[
    int, Option(min=0, max=65535, help="Of the review page, on loopback. By default, any.")
]


def party(
    matter: options.MatterFile, home: options.Home = Path(), listen: options.Listen = None
) -> None:
    """Serve as one party of the committee, on the address that the matter file gives."""
    from launch.hosts.clients import outcome_line
    from launch.hosts.folder import open_host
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
        bool | None,
        Option(
            "--screen/--no-screen",
            help="Screen every document for privilege before it is released, or none. By default, "
            "those that you have not called responsive.",
        ),
    ] = None,
    home: options.Home = Path(),
    port: _Port = 0,
) -> None:
    """Deposit documents as the producer. By default it uses featuriser.json beside MATTER."""
    from launch.cli.depositing import deposit_for
    from launch.hosts import clients as people
    from launch.hosts.folder import open_host
    from launch.hosts.status import SUMMARY
    from protocol.features.corpus import UNLABELLED

    with open_host(matter, home, "producer", warn) as host:
        source = replace(
            source, featuriser=source.featuriser or matter.with_name("featuriser.json")
        )
        if not (deposit := deposit_for(host, data, source, privileged, yes, bool(screen))):
            say((host.state.get(SUMMARY) or b"").decode())
            return
        policy = host.matter.agreement.policy
        screening = people.screens(host, screen) if deposit.corpus.documents else "none"
        has_blanks = policy.reviews_blanks and UNLABELLED in deposit.labels
        reviews = screening != "none" or policy.labels_on_request or has_blanks
        with _at_desk(host, port, reviews) as desk, progress_display() as progress:
            people.produce(host, desk, deposit, screening, progress)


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
    from launch.hosts.folder import open_host

    with open_host(matter, home, "requester", warn) as host:
        stamps = delivery.stamps(host, bates, bates_start)
        folder = delivery.usual_folder(host, (out or home / "production").resolve())
        delivery.claim_folder(host.state, folder)
        with _at_desk(host, port) as desk, progress_display() as progress:
            people.request(host, desk, folder, stamps, progress)


def court(matter: options.MatterFile, home: options.Home = Path(), port: _Port = 0) -> None:
    """Rule on disputed labels and on claims of privilege."""
    from launch.hosts import clients as people
    from launch.hosts.folder import open_host

    with (
        open_host(matter, home, "court", warn) as host,
        _at_desk(host, port) as desk,
        progress_display() as progress,
    ):
        people.judge(host, desk, progress)


@contextlib.contextmanager
def _at_desk(host: "Host", port: int, with_page: bool = True) -> Iterator["Desk"]:
    from launch.hosts.status import SUMMARY, news, verdict
    from launch.review.desk import Desk
    from launch.review.server import serving

    desk, last_news = Desk(host.state), dict[str, object]()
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
