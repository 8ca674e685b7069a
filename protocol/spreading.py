"""Batches of work on every core, or on the cluster that joblib has been given."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def spread(work: Callable[..., T], batches: Iterable[tuple[Any, ...]], wide: bool) -> Iterator[T]:
    """Each batch's result, in order. Unless `wide`, it is not worth starting workers."""
    if not wide:
        return (work(*batch) for batch in batches)
    import joblib

    # No memory maps, which would put the documents into files.
    parallel = joblib.Parallel(-1, return_as="generator", batch_size=1, max_nbytes=None)
    return iter(parallel(joblib.delayed(work)(*batch) for batch in batches))
