"""`disclose discover`."""

from typing import Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display
from launch.local.warm import warm_up
from protocol.errors import BadInput


def discover(
    data: options.Data,
    sample: Annotated[int, Option(metavar="N", help="How many documents the producer labels.")],
    source: options.Source,
    playing: options.Playing,
    seed: options.Seed = None,
    check: options.Check = "canonical",
    single_party: Annotated[
        bool, Option("--single-party", help="No protocol: one honest party does it all.")
    ] = False,
    privileged: options.Privileged = None,
    cap: options.Cap = None,
) -> None:
    """Run the protocol on a sample, and let the requester's classifier pick from the rest.

    In a table without --text, every column that no option names is a feature.
    """
    if single_party and (privileged or cap is not None):
        raise BadInput("--single-party has no court and no requester, so no --privileged or --cap")
    if not single_party:
        warm_up(playing.engine)
    from launch import discovery
    from launch.cli.ending import announce
    from launch.cli.source import load_source
    from launch.output import prepare_folder
    from launch.summary import discovery_summary

    if playing.out:
        prepare_folder(playing.out)
    with progress_display() as progress:
        loaded = load_source(data, source, progress, privileged)
        rehearsal = loaded.rehearsal
        terms = discovery.checked_terms(sample, seed, check, rehearsal, cap)
        if single_party:
            result = discovery.single_party_discovery(rehearsal, terms, None, progress)
        else:
            simulation = rehearsal.cast(terms, playing.given(playing.engine), playing.deadline)
            result = discovery.play_discovery(rehearsal, simulation, None, progress)
    responsive = {name for name, at in rehearsal.order.items() if rehearsal.truth[at] == 1}
    summary = discovery_summary(result, responsive)
    announce(result, summary, playing.json, playing.out, loaded.notices_json())
