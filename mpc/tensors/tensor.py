"""The `CrypTensor` that programs get: how a name finds its method."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import crypten
import numpy as np
import torch
from crypten import CrypTensor

from mpc.tensors.gradients import Gradients, needs_grad
from mpc.tensors.ranges import Ranges

NAME = "minimal_disclosure"

_OWN = {*vars(Gradients), "div", "sqrt", "__rtruediv__", "requires_grad_", "_tensor", "size", "dim"}
"""These do not go through CrypTen's table of gradients."""
_through_autograd = CrypTensor.__getattribute__.__wrapped__
"""Without its validation mode, which would open every operand."""
_SHAPED_LIKE = {torch.ones_like: torch.ones, torch.zeros_like: torch.zeros}


@crypten.register_cryptensor(NAME)
class SharedTensor(Gradients, Ranges):
    """A secret tensor on the engine of this process's party."""

    __array_ufunc__ = None  # makes numpy leave `array + secret` to us

    def __getattribute__(self, name: str) -> Any:
        if (name := CrypTensor.PYTHON_BUILTIN.get(name, name)) in _OWN:
            return object.__getattribute__(self, name)
        if name[-1] == "_" and name[-2] != "_" and name not in ("copy_", "detach_"):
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
        raise NotImplementedError(
            f"torch's {func.__name__} is not supported on a secret tensor. Call a method of the "
            "secret, or put the secret first"
        )

    # Python looks these up on the class, and CrypTen has none there.

    def __pow__(self, p: Any) -> Self:
        return self.pow(p)

    def __rtruediv__(self, other: Any) -> Self:
        return (other if isinstance(other, CrypTensor) else self.new(other)).div(self)

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError("a secret tensor is no array: open it with get_plain_text()")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.detach().requires_grad_(self.requires_grad)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("a secret tensor cannot be pickled: use crypten.save")

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    def detach(self) -> Self:
        """CrypTen's leaves the copy in the graph, so a later gradient would flow on through it."""
        return self.holding(self._tensor.clone())


def _in_place(tensor: SharedTensor, name: str) -> Callable[..., SharedTensor]:
    """CrypTen's would drop the gradient of an operand in silence."""
    method = getattr(tensor, name)

    def in_place(*arguments: Any, **options: Any) -> SharedTensor:
        if needs_grad(tensor, *arguments):
            raise RuntimeError(f"{name}_ has no gradient: use {name}, or crypten.no_grad()")
        return tensor.copy_(method(*arguments, **options))

    return in_place
