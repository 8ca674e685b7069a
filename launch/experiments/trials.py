"""Running trials here, in other processes or on a Dask cluster."""

import warnings
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from launch.cluster import cluster
from launch.experiments.dataset import Dataset
from launch.experiments.experiment import Row, Value
from launch.experiments.sweeps import find


@dataclass(frozen=True)
class Trial:
    data: str
    point: Row
    repeat: int


def finishing(
    name: str,
    seed: int,
    trials: Mapping[int, Trial],
    data: Mapping[str, Dataset],
    jobs: int | None,
    dask: str | None,
) -> Generator[tuple[int, list[Row]], None, None]:
    """Each trial's number and rows, as soon as it ends."""
    calls = (
        joblib.delayed(_perform)(number, name, vars(data[one.data]), one.point, seed, one.repeat)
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
    number: int, name: str, data: dict[str, Any], point: Row, seed: int, repeat: int
) -> tuple[int, list[Row]]:
    trial = find(name).trial
    # The points of a repeat share their draws, so that they differ only in what is swept.
    random = np.random.default_rng([seed, repeat, 1])
    with threadpool_limits(1):  # the order of a sum, and so its rounding, follows the threads
        rows = list(trial(Dataset(**data), random, **point))
    known: Row = {"data": data["name"], **point, "repeat": repeat}
    return number, [known | {key: _plain(value) for key, value in row.items()} for row in rows]


def _plain(value: Any) -> Value:
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, float):
        return float(f"{plain:.10g}") if np.isfinite(plain) else None
    return int(plain) if isinstance(plain, bool) else plain
