"""`disclose run`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import progress_display, warn
from launch.local.warm import warm_up
from protocol.errors import BadInput


def run(
    data: Annotated[
        list[Path],
        Argument(help="A table, mailbox, folder or archive. Or a table for each producer."),
    ],
    source: options.Source,
    auditing: options.Auditing,
    playing: options.Playing,
    policy: Annotated[
        Literal["strict", "audit"] | None,
        Option(help="By default strict for a table of numbers, and audit for documents."),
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
    from launch.output import prepare_folder
    from launch.policy import AuditPolicy, Policy
    from launch.summary import summary
    from protocol.oblivious_cost import estimate, oblivious_size_problem
    from protocol.terms import Strict

    chosen: Policy = AuditPolicy(**vars(auditing), seed=seed, cap=cap)
    if policy == "strict" or not (policy or (holds_documents(data[0], source) and not solver)):
        if auditing != options.Auditing():
            raise BadInput("--request, --depth, --sample and --confidence need --policy audit")
        solver = solver or ("oblivious" if data[1:] else "certified")
        chosen = Strict(solver, forfeit_all=forfeit_all, cap=cap)
    elif solver or forfeit_all:
        raise BadInput("--solver and --forfeit-all are for --policy strict")
    if source.label is None:
        raise BadInput("name the column with the producer's labels: --label COL")
    if playing.out:
        prepare_folder(playing.out)
    with progress_display() as progress:
        loaded = load_sources(data, source, progress, privileged)
        if isinstance(chosen, Strict) and chosen.solver == "oblivious" and playing.engine == "mpc":
            if problem := oblivious_size_problem(*(shape := loaded.rehearsal.shape)):
                raise BadInput(problem)
            rounds, size = estimate(*shape)
            warn(
                f"Expect roughly {rounds:,} rounds and {size / 1e6:,.0f} MB among three "
                "parties, and more with many rays. Oblivious transfer sends about 30 times as "
                "much for each pair of parties."
            )
        result = loaded.rehearsal.run(chosen, engine, playing.deadline, progress)
    announce(result, summary(result), playing.json, playing.out, loaded.notices_json())
