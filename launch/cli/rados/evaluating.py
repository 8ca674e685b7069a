"""`disclose rados evaluate` and `attack`."""

from typing import Annotated, Literal

from typer import Option

from launch.cli import options
from launch.cli.rados.options import Crafting, Reading
from launch.cli.terminal import progress_display, say, say_json


def evaluate(
    data: options.Data,
    reading: Reading,
    crafting: Crafting,
    committee: options.CommitteeOptions,
    rounds: Annotated[int, Option(metavar="T", help="Rounds of boosting.")] = 1000,
    folds: Annotated[int, Option(metavar="K", help="Of stratified cross-validation.")] = 10,
    learner: Annotated[
        Literal["radoboost", "prudential", "adaboost", "adaboost-n"],
        Option(help="RadoBoost, or one of the paper's alternatives."),
    ] = "radoboost",
    engine: options.Engine = "plaintext",
    seed: Annotated[int, Option(metavar="S", help="Fixes the folds. It fixes no noise.")] = 0,
    json: options.Json = False,
) -> None:
    """Measure the test error by cross-validation. The defaults are the paper's settings."""
    from launch.cli.rados.inputs import read_owners
    from launch.rados import evaluation
    from launch.reporting.summary import aligned

    with progress_display() as progress:
        (examples,), recipe = read_owners([data], reading, crafting)
        found = evaluation.evaluate(
            *examples,
            recipe,
            rounds=rounds,
            folds=folds,
            learner=learner,
            engine=committee.given(engine),
            seed=seed,
            progress=progress,
        )
    if json:
        say_json({"format": 1, "error_percent": found.error_percent, **vars(found)})
        return
    spread = f"{min(found.fold_errors):.1f}% to {max(found.fold_errors):.1f}%"
    lines = {
        "Error": f"{found.error_percent:.2f}%, the mean of {folds} folds ({spread})",
        "Baseline": f"{found.majority_error:.2f}% for always guessing the commoner class",
        "Learner": f"{learner}, the {found.iterate} iterate of {rounds:,} rounds",
        "Privacy": "not private: an evaluation reads every example",
    }
    if recipe.making("model").mechanism == "noisy-newton":
        lines["Learner"] = f"Newton's method, in {recipe.steps} steps"
    say(aligned(lines))


def attack(
    data: options.Data,
    reading: Reading,
    crafting: Crafting,
    seed: Annotated[int, Option(metavar="S", help="Fixes the masks of this trial.")] = 0,
    json: options.Json = False,
) -> None:
    """See how much of a table its rados give away to someone who knows their masks."""
    from launch.cli.rados.inputs import read_owners
    from launch.rados import attack
    from launch.reporting.summary import aligned

    (examples,), recipe = read_owners([data], reading, crafting)
    with progress_display() as progress:
        progress("Reconstructing", 0, 1)
        found = attack.attack(*examples, recipe, seed)
    if json:
        say_json({"format": 1, **vars(found)})
        return
    signs = ", ".join(f"{name}: {share:.0%}" for name, share in found.signs_recovered.items())
    limit = f"{attack.MAX_PROGRAM_CELLS:,}"
    lines = {
        "Rados": f"{found.rados:,} of {found.examples:,} examples",
        "Edges": f"rebuilt with relative error {found.relative_error:.3f}, where 0 is a perfect "
        "copy and 1 is no better than a guess",
        "Signs": f"recovered in two-valued columns, where chance gives 50%. {signs}"
        if signs
        else f"not tried: that needs a two-valued column, and rados times examples within {limit}",
        "Caution": "An attack that fails proves nothing. Only a mechanism gives a guarantee.",
    }
    say(aligned(lines))
