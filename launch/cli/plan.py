"""`disclose plan`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, say_json


def plan(
    data: options.Data,
    source: options.Source,
    auditing: options.Auditing,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV file with each document's fate.")
    ] = None,
    save_featuriser: Annotated[
        Path | None, Option(metavar="FILE", help="A new file for the featuriser, to agree on.")
    ] = None,
    privileged: options.Privileged = None,
    json: options.Json = False,
) -> None:
    """Preview what each policy would disclose. It is the producer's alone: nothing is shared."""
    from launch.cli.source import load_source
    from launch.files import csv_bytes, require_new, write_new_file
    from launch.reporting import plan as planning
    from protocol.features.featuriser import featuriser_to_bytes
    from protocol.policies.audit import Audit

    for path in filter(None, (out, save_featuriser)):
        require_new(path)
    with progress_display() as progress:
        loaded = load_source(data, source, progress, privileged)
        producer = loaded.inputs.producer
        corpus, ids = producer.corpus(), producer.ids
        terms = loaded.inputs.checked(Audit.of(vars(auditing), len(ids)))
        found = planning.plan(corpus, producer.labels, terms, progress)
    fates = {name: getattr(found, name) for name in ("in_the_way", "strict", "audit")}
    fates["no_text"] = list(corpus.textless)
    if save_featuriser:
        write_new_file(save_featuriser, featuriser_to_bytes(corpus.featuriser))
    if out:
        sets = [None if rows is None else set(rows) for rows in fates.values()]
        rows = (
            [name, *("" if one is None else int(at in one) for one in sets)]
            for at, name in enumerate(ids)
        )
        write_new_file(out, csv_bytes(["id", *fates], rows))
    if json:
        named = {name: rows and [ids[at] for at in rows] for name, rows in fates.items()}
        widths = [vars(width) for width in found.widths]
        report = {"format": 1, "documents": len(ids), **vars(found), **named, "widths": widths}
        say_json(report | loaded.notices_json())
    else:
        say(planning.summary(found, ids, int((producer.labels == 1).sum())))
