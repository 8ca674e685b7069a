"""`disclose plan`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import progress_display, say, say_json


def plan(
    data: options.Sources,
    source: options.Source,
    auditing: options.Auditing,
    scoping: options.Scoping,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV file with each document's fate.")
    ] = None,
    save_featuriser: Annotated[
        Path | None, Option(metavar="FILE", help="A new file for the featuriser, to agree on.")
    ] = None,
    privileged: options.Privileged = None,
    policy: Annotated[
        str | None, Option(metavar="NAME", help="The one to save the featuriser for.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Preview what each policy would disclose. It is the producer's alone: nothing is shared."""
    from launch.cli.source import holds_documents, load_source
    from launch.files import csv_bytes, require_new, write_new_file
    from launch.policy import policy_named
    from launch.reporting import forecast, inventory
    from launch.reporting import plan as planning
    from protocol.features.featuriser import featuriser_to_bytes
    from protocol.policies.audit import Audit
    from protocol.policies.recall import Recall
    from protocol.policies.strict import Strict

    for path in filter(None, (out, save_featuriser)):
        require_new(path)
    name = policy or auditing.policy(holds_documents(data[0], source), "strict")
    chosen, recall = policy_named(name), Recall.of(vars(auditing))
    with progress_display() as progress:
        loaded = load_source(data, source, progress, privileged, policy=chosen, scope=scoping.scope)
        producer = loaded.inputs.producer
        corpus, ids = loaded.inputs.corpus(), producer.ids
        recall = loaded.inputs.checked(recall)
        outlooks = forecast.forecast(loaded.corpus_for(Recall), producer.labels, recall, progress)
        terms = loaded.inputs.checked(Audit.of(vars(auditing), len(ids)))
        # Each policy is previewed on the features that it would have.
        ranked = loaded.corpus_for(Audit)
        found = planning.plan(loaded.corpus_for(Strict), ranked, producer.labels, terms, progress)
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
    stock = inventory.take(loaded.intake, loaded.notices) if loaded.intake else None
    if json:
        named = {name: rows and [ids[at] for at in rows] for name, rows in fates.items()}
        widths = [vars(width) for width in found.widths]
        report = {"format": 1, "documents": len(ids), **vars(found), **named, "widths": widths}
        report["recall"] = [vars(one) for one in outlooks]
        report |= {"read": stock.as_json()} if stock else {}
        say_json(report | loaded.notices_json())
    else:
        if stock:
            say(f"{stock}\n")
        words = forecast.in_words(outlooks, recall, producer.labels)
        claimed = int((producer.labels == 1).sum())
        say(planning.summary(found, ids, claimed, words, forecast.table(outlooks)))
