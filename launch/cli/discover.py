"""`disclose discover`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from launch.cli import options
from launch.cli.run import show_in_the_way
from launch.cli.terminal import progress_display
from launch.local.fork_server import warm_up
from protocol.errors import BadInput


def discover(
    data: options.Sources,
    sample: Annotated[int, Option(metavar="N", help="How many documents the producer labels.")],
    source: options.Source,
    playing: options.Playing,
    scoping: options.Scoping,
    captioning: options.Captioning,
    seed: options.Seed = None,
    check: options.Check = "canonical",
    single_party: Annotated[
        bool, Option("--single-party", help="No protocol: one honest party does it all.")
    ] = False,
    privileged: options.Privileged = None,
    cap: options.Cap = None,
    forfeit_all: options.ForfeitAll = False,
) -> None:
    """Run the protocol on a sample, and let the requester's classifier pick from the rest.

    In a table without --text, every column that no option names is a feature.
    """
    if single_party and (privileged or cap is not None or scoping.scope):
        raise BadInput(
            "--single-party has no court or requester, so no --privileged or --cap, and no scope"
        )
    if source.label is None:
        raise BadInput(
            "this command rehearses with labels that you have: name them with --label COL. To "
            "label the sample on the review page, agree on `disclose matter --policy discover "
            "--sample N`, and run `disclose produce` with no labels. It prints the page's address"
        )
    if not single_party:
        warm_up(playing.engine)
    from launch.cli.ending import announce
    from launch.cli.source import load_source
    from launch.local import rehearsed_discovery as discovery
    from launch.production.writing import prepare_folder, stamps_for
    from launch.reporting.summary import discovery_summary
    from protocol.policies.discovery import Discovery

    caption = captioning.caption(source.after)
    stamps = stamps_for(caption.earlier, playing.bates, playing.bates_start)
    if playing.out:
        prepare_folder(playing.out)
    with progress_display() as progress:
        loaded = load_source(data, source, progress, privileged, Discovery, scoping.scope)
        inputs = replace(loaded.inputs, caption=caption)
        size, positions = discovery.checked_sample(sample, seed, inputs)
        if single_party:
            result = discovery.single_party_discovery(inputs, size, positions, None, progress)
        else:
            terms = Discovery(size, check, cap=cap, forfeit_all=forfeit_all)
            engine = playing.given(playing.engine)
            result = discovery.rehearse_discovery(
                inputs, terms, positions, engine, playing.deadline, None, progress
            )
    responsive = {name for name, at in inputs.order.items() if inputs.truth[at] == 1}
    summary = discovery_summary(result, responsive)
    announce(result, summary, playing.json, playing.out, loaded.notices_json(), stamps)
    show_in_the_way(result.in_the_way)
