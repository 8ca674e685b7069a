"""The memory that a secret tensor shares with its views, and what is known of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch

from mpc.shared import Shared
from mpc.tensors.context import context
from mpc.tensors.residues import wraps_of
from mpc.tensors.spans import Span

Addends = tuple[torch.Tensor, ...]


@dataclass(slots=True, eq=False)
class Storage:
    """What a tensor has in common with its views."""

    addends: Addends
    places: int
    history: bytes
    span: Span
    flaw: str = ""
    """Why this party's own input could not be encoded."""
    wraps: Addends = ()
    """Its `wraps_of`, in the same layout, from when a check needs them to the next write."""

    def keep_wraps(self, wraps: Shared) -> None:
        def laid_out(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
            memory = like.new_empty(like.untyped_storage().nbytes() // like.element_size())
            return _viewed(memory, like).copy_(values.view(like.size()))

        self.wraps = tuple(map(laid_out, as_addends(wraps), self.addends))

    def wraps_at(self, view: Addends) -> Shared:
        return _as_shared(tuple(map(_viewed, self.wraps, view)))


def find_wraps(storages: Iterable[Storage]) -> None:
    """For those that lack them, in the same rounds."""
    if lacking := [storage for storage in dict.fromkeys(storages) if not storage.wraps]:
        flat = Shared.concatenate([_as_shared(each.addends).reshape(-1) for each in lacking])
        found = wraps_of(context().party, flat)
        for storage in lacking:
            storage.keep_wraps(found[: (size := storage.addends[0].numel())])
            found = found[size:]


def as_addends(secret: Shared) -> Addends:
    """In the same memory if that is contiguous. With one layout, a view is one of every addend."""
    return tuple(torch.from_numpy(addend).contiguous() for addend in secret.addends)


def applied(linear: Callable[..., torch.Tensor], *operands: Shared) -> Shared:
    """A linear function of torch's tensors, on secrets."""
    return _as_shared(tuple(map(linear, *map(as_addends, operands))))


def _as_shared(addends: Addends) -> Shared:
    return Shared(tuple(addend.numpy() for addend in addends), context().leads)


def _viewed(memory: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return memory.as_strided(like.size(), like.stride(), like.storage_offset())
