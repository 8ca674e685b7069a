"""One measurement, and its target."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

INSTALLING_MPYC = "pip install '.[baselines]' in a clone"
INSTALLING_MP_SPDZ = "set DISCLOSE_MP_SPDZ to the folder of a built copy"
INSTALLING_SPU = "set DISCLOSE_SPU_PYTHON to a Python that has spu"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    """None if it was skipped."""
    unit: str
    detail: str
    at_least: float | None = None
    at_most: float | None = None

    def line(self, judged: bool) -> str:
        if self.value is None:
            return f"{self.name}: SKIPPED\n    {self.detail}"
        target = ""
        if judged and self.at_least is not None:
            target = _verdict(f"at least {self.at_least:g}", self.value >= self.at_least)
        elif judged and self.at_most is not None:
            target = _verdict(f"at most {self.at_most:g}", self.value <= self.at_most)
        return f"{self.name}: {self.value:,.2f} {self.unit}{target}\n    {self.detail}"


def skipped(name: str, remedy: str) -> Figure:
    return Figure(name, None, "", f"the baseline is not installed: {remedy}")


def _verdict(target: str, met: bool) -> str:
    return f" (target {target}: {'met' if met else 'MISSED'})"


def example_data(name: str) -> Path | None:
    """A public data set in the folder that DISCLOSE_DATA names, if it is there."""
    folder = os.environ.get("DISCLOSE_DATA")
    return path if folder and (path := Path(folder, name)).exists() else None


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def require(condition: object, complaint: str) -> None:
    """A wrong answer has no speed."""
    if not condition:
        raise AssertionError(complaint)
