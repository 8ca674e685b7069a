"""Work in other processes: on every core, on joblib's cluster, or just out of the way."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from protocol.errors import NotSetUp

T = TypeVar("T")

_IDLE_SECONDS = 15


def batched(items: Iterable[T], size_of: Callable[[T], int], full: int) -> Iterator[list[T]]:
    """The items in order, in lists that each end once their sizes add up to `full`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def spread(work: Callable[..., T], batches: Iterable[tuple[Any, ...]], wide: bool) -> Iterator[T]:
    """`work(*batch)` for each batch, in order: in joblib's workers if `wide`, and else here."""
    if not wide:
        return (work(*batch) for batch in batches)
    import joblib

    # No memory maps, which would put the documents into files.
    parallel = joblib.Parallel(
        -1, return_as="generator", batch_size=1, max_nbytes=None, idle_worker_timeout=_IDLE_SECONDS
    )
    return iter(parallel(joblib.delayed(work)(*batch) for batch in batches))


def apart(work: Callable[[], bytes], is_long: bool) -> bytes:
    """The result of `work`, which runs in a forked process if it `is_long`.

    A long call into C holds the interpreter's lock, so heartbeats would stop in this one.
    Raises NotSetUp if that process dies.
    """
    if not is_long:
        return work()
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # of threads, whose locks the child never takes
        child = os.fork()
    if not child:
        try:
            os.closerange(3, writing)  # or a killed role's links and folder would stay taken
            os.closerange(writing + 1, os.sysconf("SC_OPEN_MAX"))
            with open(writing, "wb") as pipe:
                pipe.write(work())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        result = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise NotSetUp("a solver's process died, as it does when memory runs out; run this again")
    return result
