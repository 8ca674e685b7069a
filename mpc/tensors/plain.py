"""Plain values as bytes, for another process. Unlike a pickle, they can hold only data."""

from typing import Any

import msgspec
import numpy as np
import torch

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, torch.Size)}
_MAX_DEPTH = 32


def packed(value: Any) -> bytes:
    """None, numbers, text, bytes, arrays and tensors, in lists, tuples, sets and dicts.

    Raises:
        TypeError: it holds anything else, or is nested more than 32 deep.
    """
    try:
        return msgspec.msgpack.encode(_tagged(value, _MAX_DEPTH))
    except (OverflowError, UnicodeError) as error:
        raise TypeError(f"this value cannot be sent: {error}") from None


def unpacked(data: bytes) -> Any:
    """What was `packed`. Raises `ValueError` for any other bytes."""
    try:
        return _untagged(msgspec.msgpack.decode(data))
    except (TypeError, RuntimeError, OverflowError, msgspec.DecodeError) as error:
        raise ValueError(f"not a plain value: {error}") from None


def _tagged(value: Any, depth: int) -> Any:
    if not depth:
        raise TypeError(f"a value that is sent is nested at most {_MAX_DEPTH} deep")
    match value:
        case np.ndarray() | np.generic() if value.dtype.kind in "biuf":
            kind = "array" if isinstance(value, np.ndarray) else "number"
            return [kind, value.dtype.str, value.shape, value.tobytes()]
        case None | bool() | int() | float() | str() | bytes():
            return value
        case torch.Tensor():
            return ["tensor", _tagged(value.detach().numpy(), depth)]
        case dict():
            return ["dict", [_tagged(pair, depth - 1) for pair in value.items()]]
        case list() | tuple() | set():
            kind = next(
                name for name, base in reversed(_SEQUENCES.items()) if isinstance(value, base)
            )
            return [kind, [_tagged(item, depth - 1) for item in value]]
    raise TypeError(f"a {type(value).__name__} cannot be sent: only plain data and tensors can")


def _untagged(tagged: Any) -> Any:
    match tagged:
        case None | bool() | int() | float() | str() | bytes():
            return tagged
        case ["array" | "number" as kind, str(code), list(shape), bytes(data)] if (
            code[1:2] in "biuf"
        ):
            array = np.frombuffer(data, code).reshape(shape).copy()
            return array if kind == "array" else array[()]
        case ["tensor", array]:
            return torch.from_numpy(_untagged(array))
        case ["dict", list(pairs)]:
            return dict(map(_untagged, pairs))
        case [str(kind), list(items)] if kind in _SEQUENCES:
            return _SEQUENCES[kind]([_untagged(item) for item in items])
    raise ValueError("not a plain value")
