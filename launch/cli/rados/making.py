"""`disclose rados craft`, `train` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from launch.cli import options
from launch.cli.rados.options import Crafting, NewFile, NotPrivate, Reading, Rounds, Seed
from launch.cli.terminal import progress_display, say, say_json, warn
from launch.local.fork_server import warm_up
from protocol.errors import BadInput

if TYPE_CHECKING:
    from launch.rados.stored import Model, RadoSet


def craft(
    data: Annotated[list[Path], Argument(help="A table for each owner.")],
    out: NewFile,
    reading: Reading,
    crafting: Crafting,
    committee: options.CommitteeOptions,
    not_private: NotPrivate = False,
    engine: options.Engine = "mpc",
    deadline: options.Deadline = 60,
    json: options.Json = False,
    seed: Seed = None,
) -> None:
    """Make rados of all the owners' examples, and save them. Give --epsilon, or --not-private."""
    warm_up(engine)
    from launch.cli.rados.inputs import chosen, read_owners
    from launch.files import require_new
    from launch.rados import api

    require_new(out)
    with progress_display() as progress:
        owners, recipe = read_owners(data, reading, chosen(crafting, not_private))
        made = api.craft(
            owners,
            recipe,
            seed=seed,
            engine=committee.given(engine),
            deadline=deadline,
            progress=progress,
        )
    _save(made, {"rados": len(made.rados)}, out, json)


def train(
    data: Annotated[list[Path], Argument(help="A table for each owner, or one file of rados.")],
    out: NewFile,
    reading: Reading,
    crafting: Crafting,
    committee: options.CommitteeOptions,
    not_private: NotPrivate = False,
    rounds: Rounds = None,
    engine: Annotated[
        Literal["mpc", "plaintext"] | None,
        Option(help="By default mpc for tables, and plaintext for a file of rados."),
    ] = None,
    deadline: options.Deadline = 60,
    json: options.Json = False,
    seed: Seed = None,
) -> None:
    """Learn a classifier, and save it. For tables, give --epsilon, or --not-private.

    On shares no rado is opened; noisy moments are.
    """
    from launch.cli.rados.inputs import chosen, is_saved_file, read_owners
    from launch.files import require_new
    from launch.rados import api
    from launch.rados.stored import RadoSet

    require_new(out)
    with progress_display() as progress:
        if not any(map(is_saved_file, data)):
            warm_up(engine or "mpc")
            arguments: tuple = read_owners(data, reading, chosen(crafting, not_private))
        elif len(data) > 1 or crafting not in (Crafting(), Crafting(mechanism="none")):
            raise BadInput("a file of rados stands alone, with no other data or crafting options")
        else:
            arguments = (made := RadoSet.load(data[0]),)
            if made.privacy.epsilon is not None:
                warn(f"The privacy below is what {data[0]} states; rados cannot be checked for it.")
        where = (
            committee.given(engine or "mpc")
            if engine or committee != options.CommitteeOptions()
            else None
        )
        model = api.train(
            *arguments,
            rounds=rounds,
            seed=seed,
            engine=where,
            deadline=deadline,
            progress=progress,
        )
    _save(model, {"rounds": model.rounds}, out, json)


def predict(
    model: Annotated[Path, Argument(help="A file from `train`.")],
    data: options.Data,
    reading: Reading,
    out: Annotated[Path | None, Option(metavar="FILE", help="A new CSV file.")] = None,
    json: options.Json = False,
) -> None:
    """Classify a table's rows as 1 or 0. With --label, also give the error."""
    from launch.cli.rados.inputs import read_labels, read_table
    from launch.files import csv_text, write_new_file
    from launch.rados.stored import Model
    from protocol.features.corpus import checked_names
    from protocol.tables import feature_values

    loaded, table = Model.load(model), read_table(data, reading)
    predicted = loaded.decision_function(feature_values(table, loaded.scaling.columns)) > 0
    given = table.ids(reading.id_column) if reading.id_column else None
    ids, classes = checked_names(given, len(predicted), "ids"), predicted.astype(int).tolist()
    report: dict[str, object] = {"format": 1, "ids": ids, "predictions": classes}
    if reading.label:
        error = 100 * float((predicted != read_labels(table, reading)).mean())
        report["error_percent"] = error
        warn(f"Error: {error:.2f}% of {len(ids):,} rows")
    text = csv_text(["id", "prediction"], zip(ids, classes, strict=True))
    if out:
        write_new_file(out, text.encode("utf-8-sig"))
    if json:
        say_json(report)
    elif not out:
        say(text.replace("\r\n", "\n").rstrip("\n"))


def _save(made: "RadoSet | Model", size: dict[str, int], out: Path, json: bool) -> None:
    import msgspec

    from launch.reporting.summary import aligned, committee_line, cost_line
    from protocol.rados.terms import BY_MOMENTS

    made.save(out)
    counts = {"examples": made.examples, "features": len(made.scaling.columns), **size}
    if json:
        say_json(
            msgspec.to_builtins(
                {
                    "format": 1,
                    **counts,
                    "privacy": made.privacy,
                    "security": made.cost and made.cost.security,
                    "cost": made.cost and made.cost.as_json(),
                }
            )
        )
        return
    lines = {
        "Saved": f"{out}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}",
        "Privacy": str(made.privacy),
    }
    if made.privacy.epsilon is None and not made.scaling.unit:
        lines["Scaling"] = "The centre and scale of each feature are in the file, unprotected."
    if made.cost:
        lines["Committee"] = committee_line(made.cost)
        lines["Cost"] = cost_line(made.cost)
    boosts = made.privacy.mechanism not in BY_MOMENTS
    if made.cost and boosts and 0 < (rounds := size.get("rounds", 0)) < made.cost.rounds / 50:
        each = (
            f"{made.cost.rounds / rounds:,.0f} rounds and {made.cost.bytes / rounds / 1e6:,.2f} MB"
        )
        lines["Cost"] += f"; {each} for each round of boosting, set-up included"
    say(aligned(lines))
