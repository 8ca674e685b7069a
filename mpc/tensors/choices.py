"""The largest entry, and random draws."""

import logging
import math
from typing import Any, Self

import torch
from crypten import CrypTensor
from crypten.common.functions import maximum

from mpc.tensors.autograd import Backward, recorded
from mpc.tensors.context import precision
from mpc.tensors.primitives import Primitives, step_on


class Choices(Primitives):
    """The maximum is CrypTen's, here with torch's arguments. A position is one-hot by default."""

    def max(self, dim: Any = None, keepdim: bool = False, one_hot: bool = True) -> Any:
        if isinstance(dim, CrypTensor | torch.Tensor):
            return self + (self - dim).neg().relu()
        if dim is None:
            return self.flatten().max(0)[0]
        line = (self if self.dim() else self.flatten()).transpose(dim, -1)
        with CrypTensor.no_grad(), step_on("max", line):
            value, chosen = maximum.max(line.data, line.dim() - 1, keepdim=True)
        largest = line._entry(chosen, value).transpose(dim, -1)
        if one_hot:
            position = chosen.transpose(dim, -1).view(self.size())
        else:
            position = (chosen * torch.arange(line.size(-1))).sum(-1, True).transpose(dim, -1)
        if keepdim and self.dim():
            return largest, position
        return largest.squeeze(dim), position if one_hot else position.squeeze(dim)

    def min(self, dim: Any = None, keepdim: bool = False, one_hot: bool = True) -> Any:
        if isinstance(dim, CrypTensor | torch.Tensor):
            return self - (self - dim).relu()
        found = self.neg().max(dim, keepdim, one_hot)
        return -found if dim is None else (-found[0], found[1])

    def argmax(self, dim: int | None = None, keepdim: bool = False, one_hot: bool = True) -> Self:
        if dim is not None:
            return self.data.max(dim, keepdim, one_hot)[1]
        position = self.flatten().argmax(0, one_hot=one_hot)
        return position.view(self.size() if one_hot else [1] * (self.dim() * keepdim))

    def argmin(self, dim: int | None = None, keepdim: bool = False, one_hot: bool = True) -> Self:
        return self.neg().argmax(dim, keepdim, one_hot)

    @recorded
    def _entry(self, chosen: Any, value: Any) -> tuple[Self, Backward]:
        """The value, which is the entry that was chosen along the last dimension."""
        return value.data, lambda grad: (grad * chosen, None, None)

    def weighted_index(self, dim: int | None = None) -> Self:
        """CrypTen rounds the point that it draws, which can then lie beyond the last weight."""
        if dim is None:
            return self.flatten().weighted_index(0).view(self.size())
        ends = self.data.transpose(dim, -1).cumsum(-1)
        total = ends[..., -1:]
        point = total._tensor.exactly_times(self.rand(total.size())._tensor)
        passed = (ends > self.holding(point)).pad((1, 0))
        return (passed[..., 1:] - passed[..., :-1]).transpose(dim, -1)

    @classmethod
    def randn(cls, *sizes: Any, device: Any = None) -> Self:
        """By Box and Muller's method. CrypTen's can take the logarithm of 0."""
        size = torch.empty(*sizes, device="meta").size()
        area, turn = cls.rand(2, (size.numel() + 1) // 2, device=device).unbind()
        radius = ((area + 2.0 ** -precision()).log() * -2).relu().sqrt()
        points = radius * cls.stack(list((turn * math.tau).cossin()))
        return points.flatten()[: size.numel()].view(size)

    def dropout(self, p: float = 0.5, training: bool = True, inplace: bool = False) -> Self:
        """The mask is secret. CrypTen's autograd would draw a public one from torch."""
        return self._dropped("dropout", self.size(), p, training, inplace)

    def _feature_dropout(
        self, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Self:
        channels = *self.size()[:2], *[1] * (self.dim() - 2)
        return self._dropped("_feature_dropout", channels, p, training, inplace)

    def _dropped(self, name: str, size: Any, p: float, training: bool, inplace: bool) -> Self:
        if not 0 <= p <= 1:
            raise ValueError(f"the probability of dropout is 0 to 1, not {p}")
        if training and inplace:  # its tests expect these words
            logging.warning(f"CrypTen {name} does not support inplace computation during training.")
        if not (training and p):
            return self if inplace else self.clone()
        kept = self.mul(self.rand(size) >= p) / (1 - p) if p < 1 else self.mul(0)
        return self.copy_(kept) if inplace else kept
