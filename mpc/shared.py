"""Secret arrays, and the arithmetic on them that needs no messages.

Neither type can reveal itself: only a `Party` can open one. Only an engine looks at the addends.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mpc.ring import SUM, XOR, Group, Ring, Shape

Public = int | np.ndarray


class _Secret:
    group: ClassVar[Group]

    __array_ufunc__ = None  # makes numpy leave `array + secret` to us

    def __init__(self, share: Ring | tuple[Ring, ...], leads: bool | tuple[bool, ...]) -> None:
        """The addends that this party holds, and for each whether public constants go into it."""
        self.addends = share if isinstance(share, tuple) else (share,)
        self.leads = leads if isinstance(leads, tuple) else (leads,)

    @property
    def share(self) -> Ring:
        """For an engine in which a party holds one addend."""
        (only,) = self.addends
        return only

    @property
    def shape(self) -> Shape:
        return self.addends[0].shape

    @property
    def size(self) -> int:
        return self.addends[0].size

    def __len__(self) -> int:
        return len(self.addends[0])

    def __bool__(self) -> bool:
        raise TypeError("a secret cannot decide a branch")

    def __getitem__(self, index: Any) -> Self:
        return self.map(lambda share: share[index])

    def __setitem__(self, index: Any, other: Self) -> None:
        for own, new in zip(self.addends, other.addends, strict=True):
            own[index] = new

    def map(self, linear: Callable[[Ring], Ring]) -> Self:
        """Apply a function that is linear and has no state, such as a rearrangement."""
        return type(self)(tuple(np.asarray(linear(addend)) for addend in self.addends), self.leads)

    def reshape(self, *shape: int) -> Self:
        """As numpy's `reshape`."""
        return self.map(lambda share: share.reshape(shape))

    @classmethod
    def concatenate(cls, parts: Sequence[Self], axis: int = 0) -> Self:
        """As `numpy.concatenate`, for secrets of one type."""
        return cls._joined(np.concatenate, parts, axis)

    @classmethod
    def stack(cls, parts: Sequence[Self], axis: int = 0) -> Self:
        """As `numpy.stack`, for secrets of one type."""
        return cls._joined(np.stack, parts, axis)

    @classmethod
    def _joined(cls, join: Callable[..., Ring], parts: Sequence[Self], axis: int) -> Self:
        alike = zip(*(part.addends for part in parts), strict=True)
        return cls(tuple(join(addends, axis) for addends in alike), parts[0].leads)

    def _combined(self, combine: Callable[[Ring, Public], Ring], other: Self | Public) -> Self:
        others: Sequence[Public]
        if isinstance(other, type(self)):
            others = other.addends
        else:
            other = _whole(other)
            others = [
                other if leads else np.zeros(np.shape(other), np.int64) for leads in self.leads
            ]
        return type(self)(tuple(map(np.asarray, map(combine, self.addends, others))), self.leads)


class Shared(_Secret):
    """Secret integers modulo 2^64, as a sum of addends.

    It indexes and broadcasts as a numpy array does. `+` and `-` take another secret or public
    integers; `*` and `@` take only public integers, and raise `TypeError` for anything else. All
    are exact modulo 2^64, and send nothing.
    """

    group = SUM

    def __add__(self, other: "Shared | Public") -> "Shared":
        return self._combined(np.add, other)

    __radd__ = __add__

    def __sub__(self, other: "Shared | Public") -> "Shared":
        return self._combined(np.subtract, other)

    def __rsub__(self, other: Public) -> "Shared":
        return self._combined(lambda own, public: public - own, other)

    def __neg__(self) -> "Shared":
        return self.map(np.negative)

    def __mul__(self, public: Public) -> "Shared":
        public = _whole(public)
        return self.map(lambda share: share * public)

    __rmul__ = __mul__

    def __matmul__(self, public: Ring) -> "Shared":
        public = np.asarray(_whole(public))
        # einsum has vectorised integer loops; `@` has not.
        pattern = "...j,j->..." if public.ndim == 1 else "...j,kj->...k"
        columns = np.ascontiguousarray(public.T)
        return self.map(lambda share: np.einsum(pattern, share, columns))

    def sum(self, axis: int) -> "Shared":
        """The sum along an axis, modulo 2^64."""
        return self.map(lambda share: share.sum(axis))


class SharedBits(_Secret):
    """Secret words of 64 independent bits, as an XOR of addends.

    `^` takes another secret or public words, and `&` only public ones. Neither sends anything.
    """

    group = XOR

    def __xor__(self, other: "SharedBits | Public") -> "SharedBits":
        return self._combined(np.bitwise_xor, other)

    def __and__(self, public: Public) -> "SharedBits":
        public = _whole(public)
        return self.map(lambda share: share & public)

    def __rshift__(self, places: int) -> "SharedBits":
        return self.map(lambda share: share >> places)

    def __invert__(self) -> "SharedBits":
        return self ^ -1


def _whole(public: Any) -> Public:
    """numpy would turn the addends into floats or objects, whose sum means nothing."""
    if isinstance(public, _Secret):
        raise TypeError(
            "these secrets cannot be combined without messages: use party.multiply, party.matmul, "
            "party.conjoin or party.to_integers"
        )
    if isinstance(public, int):
        return public
    if not np.can_cast((array := np.asarray(public)).dtype, np.int64):
        raise TypeError(
            f"a secret is combined with int64, not {array.dtype}. For a fraction, multiply by "
            "round(fraction * 2**k), and then call party.truncate(product, k)"
        )
    return array
