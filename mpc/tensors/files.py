"""Loading and saving within a program. Nothing that a file or a party supplies can run code.

A file is read by torch's `weights_only` loader. A model may be of torch's own layers, and of
classes that the program names.
"""

import copy
import os
from collections.abc import Callable
from typing import Any

import crypten
import torch
from crypten import communicator

from mpc.tensors.context import context, digest
from mpc.tensors.fixed import MAX_SIZE, Fixed
from mpc.tensors.tensor import SharedTensor

FORMAT = 1
_MARK = "minimal-disclosure shares"
_OF_ANY_MODULE = set(vars(torch.nn.Module())) - {"training"}

_classes = {
    f"{kind.__module__}.{kind.__qualname__}": kind
    for kind in vars(torch.nn).values()
    if isinstance(kind, type) and issubclass(kind, torch.nn.Module)
}


def register_safe_class(kind: type) -> None:
    """Let a model hold modules of this class."""
    _classes[f"{kind.__module__}.{kind.__qualname__}"] = kind


def read(f: Any, **options: Any) -> Any:
    """What `torch.save` wrote, if it holds only data and known classes."""
    with torch.serialization.safe_globals([*_classes.values(), set]):
        return torch.load(f, **{**options, "weights_only": True})


def load_from_party(
    f: Any = None,
    preloaded: Any = None,
    encrypted: bool = False,
    model_class: type | None = None,
    src: int = 0,
    load_closure: Callable[..., Any] = torch.load,
    **options: Any,
) -> Any:
    """A secret tensor from one party's file, or its model.

    Of a model the others get the layers and their settings, with zeros for all its tensors.
    """
    if encrypted:
        raise NotImplementedError("load_from_party(encrypted=True) is not supported: use load")
    if model_class:
        register_safe_class(model_class)
    links, outline = communicator.get(), None
    links.barrier()  # on one machine, another party may still be writing the file
    if is_source := context().rank_of(src) == links.rank:
        if (f is None) == (preloaded is None):
            raise ValueError("give load_from_party either a file or what is preloaded")
        if preloaded is None:
            preloaded = (read if load_closure is torch.load else load_closure)(f, **options)
        if not isinstance(preloaded, torch.Tensor | torch.nn.Module):
            raise TypeError(f"a tensor or a model can be loaded, not a {type(preloaded).__name__}")
        outline = preloaded.shape if torch.is_tensor(preloaded) else _outline(preloaded)
    if isinstance(outline := links.broadcast_obj(outline, src), torch.Size):
        loaded = SharedTensor(preloaded, size=outline, src=src, requires_grad=False)
    else:
        loaded = preloaded if is_source else _blank(*outline)
    loaded.src = src
    return loaded


def _outline(module: torch.nn.Module) -> tuple[Any, ...]:
    def shapes(tensors: dict[str, Any]) -> dict[str, Any]:
        return {
            name: None
            if tensor is None
            else (tensor.shape, tensor.new_empty(0), tensor.requires_grad)
            for name, tensor in tensors.items()
        }

    kind = f"{type(module).__module__}.{type(module).__qualname__}"
    settings = {name: value for name, value in vars(module).items() if name not in _OF_ANY_MODULE}
    for name, value in settings.items():
        if not _is_setting(value):
            raise TypeError(
                f"{kind}.{name} would reach the other parties in the clear, and is more than a "
                "setting. Make it a parameter or a buffer"
            )
    parts = {
        name: None if part is None else _outline(part) for name, part in module._modules.items()
    }
    return kind, settings, shapes(module._parameters), shapes(module._buffers), parts


def _is_setting(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_setting, value))
    return value is None or isinstance(value, int | float | str)


def _blank(kind: str, settings: Any, parameters: Any, buffers: Any, parts: Any) -> torch.nn.Module:
    """Its constructor is not run, as it is not when torch loads a model."""
    if kind not in _classes:
        raise TypeError(f"the model holds a {kind[:200]}: name that class, as model_class")
    module = object.__new__(_classes[kind])
    torch.nn.Module.__init__(module)
    for name, value in settings.items():
        if (
            name in _OF_ANY_MODULE
            or callable(getattr(module, name, None))
            or not _is_setting(value)
        ):
            raise TypeError(f"the model's {name[:200]} is no setting")
        vars(module)[name] = value
    for name, held in parameters.items():
        module.register_parameter(name, held and torch.nn.Parameter(_zeros(*held[:2]), held[2]))
    for name, held in buffers.items():
        module.register_buffer(name, held and _zeros(*held[:2]))
    for name, part in parts.items():
        module.add_module(name, part and _blank(*part))
    return module


def _zeros(shape: torch.Size, like: torch.Tensor) -> torch.Tensor:
    if shape.numel() > MAX_SIZE:
        raise ValueError(f"a model's tensor has at most {MAX_SIZE:,} numbers")
    return like.new_zeros(shape)


def save(obj: Any, f: Any, save_closure: Callable[..., Any] = torch.save, **options: Any) -> None:
    """Write this party's shares of the secrets in a tensor, a list or a dict."""
    party, secrets = context().party, []

    def stored(value: Any) -> Any:
        if isinstance(value, crypten.nn.Module):
            raise TypeError("a CrypTen model cannot be saved whole: save its state_dict()")
        if not isinstance(value, SharedTensor):
            return value
        secrets.append(secret := value._tensor.clone())
        where = {_MARK: FORMAT, "party": _seat()}
        return where | {
            "addends": secret.addends,
            "places": secret.places,
            "history": secret.history.hex(),
        }

    content = _throughout(obj, stored)
    if context().is_rehearsal and party.count > 1:
        is_named = secrets and isinstance(f, str | os.PathLike)
        paths = party.gather(digest(os.path.realpath(f) if is_named else party.rank))
        if len(set(paths)) < party.count:
            raise ValueError("the parties would overwrite each other's shares: name a file by rank")
    save_closure(content, f, **options)
    communicator.get().barrier()


def load(f: Any, load_closure: Callable[..., Any] = torch.load, **options: Any) -> Any:
    """What `save` or `torch.save` wrote. Shares need the rank and the committee that saved them."""
    if "src" in options:
        raise TypeError("load takes no src: use load_from_party")

    def restored(value: Any) -> Any:
        if not (isinstance(value, dict) and _MARK in value):
            return value
        if value[_MARK] != FORMAT:
            raise ValueError(f"shares of format {value[_MARK]} need a newer release")
        if value["party"] != _seat():
            raise ValueError(f"these are the shares of {value['party']}, and this is {_seat()}")
        secret = Fixed(tuple(value["addends"]), value["places"], bytes.fromhex(value["history"]))
        return SharedTensor.holding(secret)

    return _throughout(
        (read if load_closure is torch.load else load_closure)(f, **options), restored
    )


def _seat() -> str:
    party = context().party
    kind = "clear" if context().sees_values else "active" if party.is_active else "passive"
    return f"{kind} party {party.rank + 1} of {party.count}"


def _throughout(value: Any, change: Callable[[Any], Any]) -> Any:
    if (changed := change(value)) is not value:
        return changed
    if type(value) in (list, tuple):
        return type(value)(_throughout(item, change) for item in value)
    if isinstance(value, dict):
        value = copy.copy(value)  # a state_dict has its version in an attribute
        value.update({name: _throughout(item, change) for name, item in value.items()})
    return value
