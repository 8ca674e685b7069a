"""Batches of work on every core, or on the cluster that joblib has been given."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from protocol.errors import BadInput

_CONNECT_SECONDS = 10

T = TypeVar("T")


def spread(work: Callable[..., T], batches: Iterable[tuple[Any, ...]], wide: bool) -> Iterator[T]:
    """Each batch's result, in order. Unless `wide`, it is not worth starting workers."""
    if not wide:
        return (work(*batch) for batch in batches)
    import joblib

    # No memory maps, which would put the documents into files.
    parallel = joblib.Parallel(-1, return_as="generator", batch_size=1, max_nbytes=None)
    return iter(parallel(joblib.delayed(work)(*batch) for batch in batches))


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within it, joblib uses the Dask cluster at that address, if one is given."""
    if not address:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise BadInput(
            "--dask needs the cluster extra: pip install '.[cluster]' in a clone"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        # With a single thread, joblib would quietly do all the work here instead.
        if sum(client.nthreads().values()) < 2:
            raise BadInput(f"the Dask cluster at {address} needs two workers or more")
        with joblib.parallel_config(backend="dask"):
            yield
