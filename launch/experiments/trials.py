"""Running trials here, in other processes or on a Dask cluster."""

import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from launch.cluster import cluster
from launch.experiments.dataset import Dataset
from launch.experiments.experiment import Row, Value
from protocol.errors import BadInput


@dataclass(frozen=True)
class Trial:
    data: str
    point: Row
    repeat: int


def finishing(
    trial: Callable[..., Iterable[Row]],
    seed: int,
    trials: Mapping[int, Trial],
    data: Mapping[str, Dataset],
    jobs: int | None,
    dask: str | None,
) -> Generator[tuple[int, list[Row]], None, None]:
    """Each trial's number and rows, as soon as it ends."""
    calls = (
        joblib.delayed(_perform)(number, trial, vars(data[one.data]), one.point, seed, one.repeat)
        for number, one in trials.items()
    )
    with cluster(dask):
        # No batches and no memory maps: one would delay saving, the other stores pickles.
        parallel = joblib.Parallel(
            jobs or (-1 if dask else 1),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
        )
        results = parallel(calls)
        try:
            for result in results:  # noqa: UP028 (closing is done below)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's, about the trials cancelled
                results.close()


def _perform(
    number: int,
    trial: Callable[..., Iterable[Row]],
    data: dict[str, Any],
    point: Row,
    seed: int,
    repeat: int,
) -> tuple[int, list[Row]]:
    # The points of a repeat share their draws, so that they differ only in what is swept.
    random = np.random.default_rng([seed, repeat, 1])
    with threadpool_limits(1):  # the order of a sum, and so its rounding, follows the threads
        found = trial(Dataset(**data), random, **point)
        rows: list[Any] = [found] if isinstance(found, Mapping) else list(found)
    known: Row = {"data": data["name"], **point, "repeat": repeat}
    return number, [plain(known | dict(row)) for row in rows]


def plain(row: Mapping[str, Any]) -> Row:
    return {key: _plain(value) for key, value in row.items()}


def _plain(given: Any) -> Value:
    value = given.item() if isinstance(given, np.generic) else given
    if isinstance(value, float):
        return float(f"{value:.10g}") if np.isfinite(value) else None
    if not isinstance(value, str | int | None):
        raise BadInput(f"a point or a result holds strings and numbers, unlike {value!r:.60}")
    return int(value) if isinstance(value, bool) else value
