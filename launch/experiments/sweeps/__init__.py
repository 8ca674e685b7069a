"""One experiment a file. Each defines `EXPERIMENT`, and is found by its file name."""

import importlib
import pkgutil
import runpy
from pathlib import Path

from launch.experiments.experiment import Experiment
from protocol.errors import BadInput


def names() -> list[str]:
    return sorted(one.name.replace("_", "-") for one in pkgutil.iter_modules(__path__))


def find(name: str) -> Experiment:
    """By its name here, or by the path of a file of the user's own."""
    if name.endswith(".py"):
        found = Path(name).is_file() and runpy.run_path(name).get("EXPERIMENT")
        if not isinstance(found, Experiment):
            raise BadInput(f"{name}: it must be a file that defines EXPERIMENT")
        return found
    if name not in names():
        raise BadInput(f"there is no experiment {name!r}; choose from {', '.join(names())}")
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").EXPERIMENT
