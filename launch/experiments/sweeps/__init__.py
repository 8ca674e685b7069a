"""One experiment a file. Each defines `EXPERIMENT`, and is found by its file name."""

import importlib
import pkgutil

from launch.experiments.experiment import Experiment
from protocol.errors import BadInput


def names() -> list[str]:
    return sorted(one.name.replace("_", "-") for one in pkgutil.iter_modules(__path__))


def find(name: str) -> Experiment:
    if name not in names():
        raise BadInput(f"there is no experiment {name!r}; choose from {', '.join(names())}")
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").EXPERIMENT
