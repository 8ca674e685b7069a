"""The options of `disclose rados`, in groups that its subcommands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from launch.cli import options


@dataclass(frozen=True)
class TableOptions:
    """How an owner's table is read."""

    label: Annotated[str | None, Option(metavar="COL", help="The column of classes.")] = None
    positive: options.Positive = None
    positive_from: Annotated[
        float | None, Option(metavar="X", help="A label of X or more is positive.")
    ] = None
    id_column: options.Id = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that is no feature. Repeatable.")
    ] = None
    no_header: options.NoHeader = False
    decimal: options.Decimal = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The tables' encoding, such as cp1251 or gbk.")
    ] = None


@dataclass(frozen=True)
class Crafting:
    """The fields of a `Recipe`, with the bounds as a file."""

    count: Annotated[
        int | None,
        Option("--rados", metavar="N", help="By default half the examples, and at most 1,000."),
    ] = None
    support: Annotated[
        float | None, Option(metavar="FRACTION", help="Put just this much in each rado.")
    ] = None
    mechanism: Annotated[
        Literal[
            "none", "feature-wise", "noisy-examples", "noisy-rados", "noisy-moments", "noisy-newton"
        ]
        | None,
        Option(help="By default, --epsilon picks noisy-newton, or noisy-moments for rados."),
    ] = None
    epsilon: Annotated[
        float | None, Option(help="For the whole run; with feature-wise, for each rado.")
    ] = None
    delta: Annotated[float, Option(help="For the mechanisms that add noise.")] = 1e-5
    bounds: Annotated[
        Path | None, Option(metavar="FILE", help="Public bounds: a table of column, low, high.")
    ] = None
    sensitive: Annotated[
        str | None, Option(metavar="COL", help="The binary column that feature-wise protects.")
    ] = None
    steps: Annotated[int, Option(metavar="N", help="Of noisy-newton.")] = 3


NewFile = Annotated[Path, Option("--out", metavar="FILE", help="A new file for the result.")]
NotPrivate = Annotated[
    bool,
    Option(
        "--not-private", help="Use no mechanism. The result can give away examples and categories."
    ),
]
Rounds = Annotated[
    int | None, Option(metavar="T", help="By default 300; for noisy-moments, 1,000.")
]
MaskSeed = Annotated[int | None, Option(metavar="S", help="Fixes the masks. It fixes no noise.")]


def playing(
    engine: Literal["mpc", "plaintext"], committee: options.CommitteeOptions
) -> dict[str, Any]:
    """`engine` and `stands_for`, for the Python API. In the clear, the flags name the noise."""
    if engine == "mpc":
        return {"engine": committee.given(engine)}
    is_named = committee != options.CommitteeOptions()
    return {"engine": engine, "stands_for": committee.given("mpc") if is_named else None}
