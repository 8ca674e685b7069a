"""What `crypten.communicator.get()` gives a program: its rank, and plain messages on our links.

A program may count fewer ranks than there are parties. The others are *helpers*: they run it too,
and hold shares, but have no say in what is gathered, and neither send nor receive on their own.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NoReturn, Self

import torch
from torch.distributed import ReduceOp

from mpc.peers import Contradiction
from mpc.tensors.context import Context, digest
from mpc.tensors.plain import packed, unpacked

_REDUCTIONS = (
    (ReduceOp.SUM, torch.add),
    (ReduceOp.PRODUCT, torch.mul),
    (ReduceOp.MIN, torch.minimum),
    (ReduceOp.MAX, torch.maximum),
    (ReduceOp.BXOR, torch.bitwise_xor),
)


class Communicator:
    """Whatever is sent here is in the clear to its receivers. A broadcast is the same for all."""

    def __init__(self, context: Context) -> None:
        self._context, self._party = context, context.party
        self.world_size, self._name = self._party.count, f"rank{self._party.rank}"
        self._counted_from = self._party.spent

    # It also stands in for the class of CrypTen's own.

    def is_initialized(self) -> bool:
        return True

    def get(self) -> Self:
        return self

    def shutdown(self) -> None:
        """The links last as long as the program."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"the communicator's {name} is not supported on these parties")

    @property
    def rank(self) -> int:
        self._context.on_rank()
        return self._party.rank

    def get_rank(self) -> int:
        return self.rank

    def get_world_size(self) -> int:
        return self.world_size

    def get_name(self) -> str:
        self._context.on_rank()
        return self._name

    def set_name(self, name: str) -> None:
        self._name = name

    def reset_communication_stats(self) -> None:
        self._counted_from = self._party.spent

    def get_communication_stats(self) -> dict[str, float]:
        """This party's waits, the payload that it sent, and its seconds in doing both."""
        now, then = self._party.spent, self._counted_from
        spent = now.rounds - then.rounds, now.bytes - then.bytes, now.seconds - then.seconds
        return dict(zip(("rounds", "bytes", "time"), spent, strict=True))

    def print_communication_stats(self) -> None:
        if not self._party.rank:
            print(", ".join(f"{k}: {v:,}" for k, v in self.get_communication_stats().items()))

    def barrier(self) -> None:
        self._context.agree(digest("barrier"))

    def send_obj(self, obj: Any, dst: int) -> None:
        if self.rank < self.world_size:
            self._party.pass_on(self.rank, [self._other(dst)], packed(obj))

    def recv_obj(self, src: int) -> Any:
        """A helper gets None."""
        return self._hear(self._other(src)) if self.rank < self.world_size else None

    send = send_obj

    def recv(self, tensor: torch.Tensor, src: int) -> torch.Tensor:
        """A helper gets zeros."""
        if self.rank >= self.world_size:
            return torch.zeros_like(tensor)
        return self._like(tensor, self.recv_obj(src), src)

    def broadcast_obj(self, obj: Any, src: int) -> Any:
        src = self._context.rank_of(src)
        is_source = self._party.rank == src
        self._context.agree(digest("broadcast", src))  # or all might wait for one another
        data = self._party.tell_all(src, packed(obj) if is_source else b"")
        return obj if is_source else self._read(data, src)

    def broadcast(self, input: torch.Tensor, src: int) -> torch.Tensor:
        input.data.copy_(self._like(input, self.broadcast_obj(input, src), src))
        return input

    def all_gather(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        return [self.broadcast(tensor.clone(), src) for src in range(self.world_size)]

    def all_reduce(self, input: torch.Tensor, op: Any = ReduceOp.SUM) -> torch.Tensor:
        return _reduced(self.all_gather(input), op)

    def gather(self, tensor: torch.Tensor, dst: int) -> list[Any]:
        self._context.agree(digest("gather", dst := self._counted(dst)))
        if self.rank == dst:
            ranks = range(self.world_size)
            return [tensor.clone() if src == dst else self.recv(tensor, src) for src in ranks]
        self.send(tensor, dst)
        return [None]

    def reduce(self, input: torch.Tensor, dst: int, op: Any = ReduceOp.SUM) -> torch.Tensor | None:
        gathered = self.gather(input, dst)
        return _reduced(gathered, op) if self.rank == dst else None

    def scatter(self, scatter_list: Sequence[Any], src: int, size: Any = None) -> torch.Tensor:
        """A helper gets zeros."""
        self._context.agree(digest("scatter", src := self._counted(src)))
        if self.rank != src:
            return self._hear(src)
        for rank in set(range(self._party.count)) - {src}:
            is_counted = rank < self.world_size
            part = scatter_list[rank] if is_counted else torch.zeros_like(scatter_list[0])
            self._party.pass_on(src, [rank], packed(part))
        return scatter_list[src]

    def _counted(self, rank: int) -> int:
        if (rank := self._context.rank_of(rank)) >= self.world_size:
            raise ValueError(f"the program's ranks are 0 to {self.world_size - 1}, not {rank}")
        return rank

    def _hear(self, src: int) -> Any:
        return self._read(self._party.pass_on(src, []), src)

    def _other(self, rank: int) -> int:
        if (rank := self._counted(rank)) == self.rank:
            raise ValueError("a party cannot send to itself")
        return rank

    def _read(self, data: bytes, src: int) -> Any:
        try:
            return unpacked(data)
        except ValueError:
            raise self._party.stop(Contradiction([src], "a plain value")) from None

    def _like(self, expected: torch.Tensor, heard: Any, src: int) -> torch.Tensor:
        if not torch.is_tensor(heard) or heard.shape != expected.shape:
            raise ValueError(f"rank {src} sent no tensor of the shape {tuple(expected.shape)}")
        if heard.dtype != expected.dtype:
            raise ValueError(f"rank {src} sent a tensor of {heard.dtype}, not of {expected.dtype}")
        return heard


def _reduced(tensors: list[torch.Tensor], op: Any) -> torch.Tensor:
    for known, combine in _REDUCTIONS:
        if op == known:
            return reduce(combine, tensors)
    raise NotImplementedError(f"the reduction {op} is not supported on these parties")
