"""Convolutions and pooling, as a choice of entries and then a product of matrices.

Each works on the last one or two dimensions. A setting is a number, or one for each of them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from mpc.tensors.fixed import Fixed, plain

Setting = int | Sequence[int]


def windows(
    size: Sequence[int],
    kernel: Setting,
    stride: Setting,
    padding: Setting,
    dilation: Setting = 1,
    ceil_mode: bool = False,
) -> torch.Tensor:
    """For each window, the places of its entries in the flattened input, from 1. Padding is 0.

    Its dimensions are those of the output, and then those of the kernel.
    """
    places = torch.arange(1, math.prod(size) + 1).reshape(*size)
    settings = (_for_each(setting, len(size)) for setting in (kernel, stride, padding, dilation))
    for dim, (length, width, step, pad, gap) in enumerate(zip(size, *settings, strict=True)):
        reach, after = (width - 1) * gap + 1, pad
        rest = -(length + 2 * pad - reach) % step
        if ceil_mode and rest + pad < reach:  # torch drops a window that starts in the padding
            after += rest
        pads = (0, 0) * (places.dim() - dim - 1) + (pad, after)
        places = torch.nn.functional.pad(places, pads).unfold(dim, reach, step)[..., ::gap]
    return places


def _rows(signal: Fixed, places: torch.Tensor, groups: int) -> Fixed:
    """For each group of channels, a matrix with a row for each window of each example."""
    by_window = places.flatten(places.dim() // 2).flatten(0, -2)

    def as_rows(values: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(values.flatten(2), (1, 0))
        entries = padded.index_select(-1, places.flatten()).unflatten(-1, by_window.shape)
        return entries.unflatten(1, (groups, -1)).permute(1, 0, 3, 2, 4).flatten(3).flatten(1, 2)

    return signal.picked(as_rows, places, groups)


def convolve(
    dims: int,
    signal: Fixed,
    kernel: Any,
    stride: Setting = 1,
    padding: Setting = 0,
    dilation: Setting = 1,
    groups: int = 1,
) -> Fixed:
    """As torch's `conv1d` or `conv2d`. The kernel may be plain."""
    (batch, channels, *size), (filters, depth, *extent) = _shapes(dims, signal, kernel)
    if channels != depth * groups:
        raise RuntimeError(f"the kernel takes {depth * groups} channels, and there are {channels}")
    places = windows(size, extent, stride, padding, dilation)
    output = places.shape[:dims]

    def as_images(rows: torch.Tensor) -> torch.Tensor:
        channels = rows.unflatten(1, (batch, output.numel())).permute(1, 0, 3, 2)
        return channels.reshape(batch, filters, *output).contiguous()

    columns = _arranged(kernel, lambda k: k.reshape(groups, filters // groups, -1).mT, groups)
    return _rows(signal, places, groups).matmul(columns).map(as_images, "images")


def kernel_gradient(
    signal: Fixed,
    grad: Fixed,
    size: torch.Size,
    stride: Setting = 1,
    padding: Setting = 0,
    dilation: Setting = 1,
    groups: int = 1,
) -> Fixed:
    """Of a kernel of this size, from the gradient of what `convolve` gave."""
    places = windows(signal.size()[2:], size[2:], stride, padding, dilation)
    by_filter = grad.map(
        lambda each: each.transpose(0, 1).flatten(1).unflatten(0, (groups, -1)), "filters", groups
    )
    return by_filter.matmul(_rows(signal, places, groups)).method("reshape", size)


def convolve_back(
    dims: int,
    signal: Fixed,
    kernel: Any,
    stride: Setting = 1,
    padding: Setting = 0,
    output_padding: Setting = 0,
    groups: int = 1,
    dilation: Setting = 1,
    output: Sequence[int] = (),
) -> Fixed:
    """As torch's `conv_transpose1d` or `conv_transpose2d`. The kernel may be plain.

    The size of the `output` can be given, in place of its padding.
    """
    (batch, channels, *size), (depth, filters, *extent) = _shapes(dims, signal, kernel)
    if channels != depth:
        raise RuntimeError(f"the kernel takes {depth} channels, and there are {channels}")
    settings = (_for_each(each, dims) for each in (stride, padding, dilation, output_padding))
    output = output or [
        (length - 1) * step - 2 * pad + gap * (width - 1) + more + 1
        for length, width, step, pad, gap, more in zip(size, extent, *settings, strict=True)
    ]
    places = windows(output, extent, stride, padding, dilation)[tuple(map(slice, size))]

    def as_rows(values: torch.Tensor) -> torch.Tensor:
        grouped = values.reshape(batch, groups, depth // groups, -1)
        return grouped.permute(1, 0, 3, 2).reshape(groups, -1, depth // groups)

    def added_up(rows: torch.Tensor) -> torch.Tensor:
        entries = rows.reshape(groups, batch, math.prod(size), filters, -1).permute(1, 0, 3, 2, 4)
        entries = entries.reshape(batch, groups * filters, -1)
        total = rows.new_zeros(batch, groups * filters, 1 + math.prod(output))
        return total.index_add_(-1, places.flatten(), entries)[..., 1:].unflatten(-1, output)

    columns = _arranged(kernel, lambda k: k.reshape(groups, depth // groups, -1), groups)
    return signal.map(as_rows, groups).matmul(columns, added_up, places)


def _for_each(setting: Setting, dims: int) -> Sequence[int]:
    if isinstance(setting, str):
        raise NotImplementedError(f"padding={setting!r} is not supported on shares: give a number")
    given = [setting] if isinstance(setting, int) else list(setting)
    return given * dims if len(given) == 1 else given


def _shapes(dims: int, signal: Fixed, kernel: Any) -> tuple[torch.Size, torch.Size]:
    shapes = signal.size(), kernel.size()
    if any(len(shape) != dims + 2 for shape in shapes):
        raise RuntimeError(f"the input and the kernel need {dims + 2} dimensions, not {shapes}")
    return shapes


def _arranged(kernel: Any, arrange: Callable[[torch.Tensor], torch.Tensor], groups: int) -> Any:
    if isinstance(kernel, Fixed):
        return kernel.map(arrange, "kernel", groups)
    return arrange(torch.from_numpy(plain(kernel)))
