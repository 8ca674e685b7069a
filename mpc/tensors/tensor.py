"""The `CrypTensor` that programs get: how a name finds its method."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import crypten
import numpy as np
import torch
from crypten import CrypTensor

from mpc.tensors.autograd import Autograd, needs_grad
from mpc.tensors.choices import Choices
from mpc.tensors.gradients import Gradients
from mpc.tensors.losses import Losses
from mpc.tensors.ranges import Ranges

NAME = "minimal_disclosure"

_OWN = {name for part in (Autograd, Choices, Gradients, Losses) for name in vars(part)}
_OWN |= {"div", "log", "sqrt", "__rtruediv__", "zero_", "fill_", "_tensor", "size", "dim"}
"""These do not go through CrypTen's table of gradients."""
_through_autograd = CrypTensor.__getattribute__.__wrapped__
"""Without its validation mode, which would open every operand."""
_SHAPED_LIKE = {torch.ones_like: torch.ones, torch.zeros_like: torch.zeros}
_OPERATORS = "add", "sub", "mul", "div", "lt", "le", "gt", "ge", "eq", "ne"
"""A plain tensor may come first. Not in `matmul`: an encrypted model must refuse plain input."""
_RESHAPING = "squeeze", "unsqueeze", "t", "transpose"


@crypten.register_cryptensor(NAME)
class SharedTensor(Autograd, Choices, Gradients, Losses, Ranges):
    """A secret tensor on the engine of this process's party."""

    __array_ufunc__ = None  # makes numpy leave `array + secret` to us

    def __getattribute__(self, name: str) -> Any:
        if (name := CrypTensor.PYTHON_BUILTIN.get(name, name)) in _OWN:
            return object.__getattribute__(self, name)
        if name[-1] == "_" and name[-2] != "_":
            return _in_place(self, name[:-1])
        return _through_autograd(self, name)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{name} is not supported on a secret tensor")

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func in _SHAPED_LIKE:  # CrypTen asks these of `data`
            return _SHAPED_LIKE[func](args[0].size())
        if func in (torch.cat, torch.stack):
            return getattr(crypten, func.__name__)(list(args[0]), *args[1:], **kwargs or {})
        if (name := func.__name__.strip("_")) in _OPERATORS and len(args) == 2 and not kwargs:
            left, right = args[::-1] if name == "mul" and torch.is_tensor(args[0]) else args
            if func.__name__ != f"{name}_":  # a plain tensor cannot hold the result
                return getattr(left if isinstance(left, cls) else cls.new(left), name)(right)
        raise NotImplementedError(
            f"torch's {func.__name__} is not supported on a secret tensor. Call a method of the "
            "secret, or put the secret first"
        )

    # Python looks these up on the class, and CrypTen has none there.

    def __pow__(self, p: Any) -> Self:
        return self.pow(p)

    def __rtruediv__(self, other: Any) -> Self:
        return (other if isinstance(other, CrypTensor) else self.new(other)).div(self)

    def __rmatmul__(self, other: Any) -> Self:
        return self.new(other) @ self

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError("a secret tensor is no array: open it with get_plain_text()")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.detach().requires_grad_(self.requires_grad)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("a secret tensor cannot be pickled: use crypten.save")

    # Torch has these, and CrypTen has not.

    def clamp(self, min: Any = None, max: Any = None) -> Self:
        raised = self.clone() if min is None else self + (min - self).relu()
        return raised if max is None else raised - (raised - max).relu()

    def std(self, *arguments: Any, **options: Any) -> Self:
        return self.var(*arguments, **options).sqrt()

    def chunk(self, chunks: int, dim: int = 0) -> tuple[Self, ...]:
        return self.split(-(-self.size(dim) // chunks), dim)

    def view_as(self, other: Any) -> Self:
        return self.view(other.size())

    def expand_as(self, other: Any) -> Self:
        return self.expand(other.size())

    def contiguous(self) -> Self:
        return self if self.share.is_contiguous() else self.clone()

    @property
    def T(self) -> Self:
        return self.permute(tuple(reversed(range(self.dim()))))

    def fill_(self, value: Any) -> Self:
        self[...] = value
        return self

    def zero_(self) -> Self:
        return self.fill_(0)

    def float(self) -> Self:
        """A whole number, such as the result of a comparison, gains binary places."""
        return self if self._tensor.places else self + self.new(0)


def _in_place(tensor: SharedTensor, name: str) -> Callable[..., SharedTensor]:
    """CrypTen's would drop the gradient of an operand in silence."""
    method = getattr(tensor, name)

    def in_place(*arguments: Any, **options: Any) -> SharedTensor:
        if needs_grad(tensor, *arguments, *options.values()):
            raise RuntimeError(f"{name}_ has no gradient: use {name}, or crypten.no_grad()")
        result = method(*arguments, **options)
        if name in _RESHAPING:
            tensor.data = result
            return tensor
        if result.size() != tensor.size():
            raise RuntimeError(f"{name}_ cannot put a result of {result.size()} in {tensor.size()}")
        return tensor.copy_(result)

    return in_place
