"""`disclose run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import progress_display, warn
from launch.local.fork_server import warm_up
from protocol.errors import BadInput


def run(
    data: Annotated[
        list[Path],
        Argument(
            help="A table, mailbox, folder or archive. Or several, each as CUSTODIAN=PATH. Or a "
            "table of numbers for each producer."
        ),
    ],
    source: options.Source,
    auditing: options.Auditing,
    playing: options.Playing,
    scoping: options.Scoping,
    captioning: options.Captioning,
    policy: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="strict, recall or audit. By default recall for documents, and else strict.",
        ),
    ] = None,
    seed: options.Seed = None,
    solver: options.Solver = None,
    forfeit_all: options.ForfeitAll = False,
    privileged: options.Privileged = None,
    cap: options.Cap = None,
) -> None:
    """Play a whole matter on a table or on documents, each role in its own process.

    In a table without --text, every column that no option names is a feature. The court upholds
    every mark of --privileged.
    """
    warm_up(engine := playing.given(playing.engine))
    from launch.cli.ending import announce
    from launch.cli.source import holds_documents, load_sources
    from launch.local.rehearsal import rehearse
    from launch.policy import terms_named
    from launch.production.writing import prepare_folder, stamps_for
    from launch.reporting.summary import summary
    from protocol.policies.strict import oblivious_estimate

    of_documents, scope = any(holds_documents(path, source) for path in data), scoping.scope
    name = policy or auditing.policy(of_documents and not solver, "strict")
    given = auditing.given
    given |= {"solver": solver, "forfeit_all": forfeit_all or None, "cap": cap}
    options.require_terms(name, given)
    several = data[1:] and not of_documents
    given |= {"solver": solver or ("oblivious" if several else None), "seed": seed}
    kind = terms_named(name, given)  # refuses a bad option before the files are read
    if source.label is None:
        raise BadInput("name the column with the producer's labels: --label COL")
    caption = captioning.caption(source.after)
    stamps = stamps_for(caption.earlier, playing.bates, playing.bates_start)
    if playing.out:
        prepare_folder(playing.out)
    with progress_display() as progress:
        loaded = load_sources(data, source, progress, privileged, kind, scope)
        inputs = replace(loaded.inputs, caption=caption)
        terms = inputs.checked(terms_named(name, given, len(inputs.truth)))
        if terms.oblivious and playing.engine == "mpc":
            rounds, size = oblivious_estimate(*inputs.shape)
            warn(
                f"Expect roughly {rounds:,} rounds and {size / 1e6:,.0f} MB among three "
                "passive parties, and more with many rays. Active security takes more "
                "rounds, and about ten times the bytes. Oblivious transfer sends about 30 times as "
                "much for each pair of parties."
            )
        result = rehearse(inputs, terms, engine, playing.deadline, progress)
    announce(result, summary(result), playing.json, playing.out, loaded.notices_json(), stamps)
    show_in_the_way(result.in_the_way)


def show_in_the_way(ids: list[str]) -> None:
    """On standard error, apart from the summary, which is also the requester's."""
    from launch.reporting.summary import some

    if ids:
        warn(
            f"For the producer alone. In the way of a linear rule: {some(ids, 20)}. Check those "
            "labels, but do not change a true one: use --policy recall instead."
        )
