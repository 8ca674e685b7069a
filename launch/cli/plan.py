"""`disclose plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, say_json

if TYPE_CHECKING:
    from launch.reporting.plan import Plan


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
    from launch.files import csv_text, require_new, write_new_file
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
        write_new_file(out, csv_text(["id", *fates], rows).encode("utf-8-sig"))
    if json:
        named = {name: rows and [ids[at] for at in rows] for name, rows in fates.items()}
        widths = [vars(width) for width in found.widths]
        report = {"format": 1, "documents": len(ids), **vars(found), **named, "widths": widths}
        say_json(report | loaded.notices_json())
    else:
        say(_summary(found, ids, int((producer.labels == 1).sum())))


def _summary(found: "Plan", ids: list[str], claimed: int) -> str:
    from launch.reporting.summary import aligned, some

    misfits = some([ids[at] for at in found.in_the_way], 8)
    lines = {
        "Documents": f"{len(ids):,}, of which you call {claimed:,} responsive",
        "Separable": "yes"
        if found.separable
        else f"no; {len(found.in_the_way):,} labels stand in the way: {misfits}. Check them, but "
        "do not drop or change a true label: that would void the proof.",
        "Strict": "cannot be run"
        if found.strict is None
        else f"discloses {len(found.strict) - claimed:,} others",
        "Audit": f"discloses {len(found.audit) - claimed:,} others by ranking, and "
        f"{found.audit_sample:,} at random",
        "Recommended": f"--policy {found.recommended}. {found.reason}",
    }
    table = ["Dimensions  In the way  Strict shows  Strict MB  Audit MB"] + [
        f"{one.dimensions:>10,}{one.in_the_way:>12,}{one.strict_negatives:>14,}"
        f"{one.strict_megabytes:>11,.0f}{one.audit_megabytes:>10,.0f}"
        for one in found.widths
    ]
    note = "Sizes are estimates. All of this supposes that no label is overturned."
    return "\n".join([aligned(lines), "", *table, "", note, "--out FILE lists every document."])
