"""`disclose bench`."""

from typing import Annotated

from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import say, say_json, warn


def bench(
    names: Annotated[
        list[str] | None, Argument(help="Which benchmarks to run. By default, all.")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Use tiny sizes, to see that it works. Targets do not apply.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Measure speed, as ratios to a baseline that is timed in the same run."""
    from launch.experiments.runner import run_benchmarks

    measured = run_benchmarks(names or (), quick, warn)
    if json:
        figures = [{"benchmark": name, **vars(figure)} for name, figure in measured]
        say_json({"format": 1, "quick": quick, "figures": figures})
    else:
        for _, figure in measured:
            say(figure.line(judged=not quick))
