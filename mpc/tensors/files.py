"""Loading and saving within a program. Nothing that a file or a party supplies can run code.

A file is read by torch's `weights_only` loader. A model may be of torch's own layers, and of
classes that the program names.
"""

import copy
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import crypten
import msgspec
import torch
from crypten import communicator

from mpc.shared import Shared
from mpc.tensors.context import context, digest
from mpc.tensors.fixed import MAX_PLACES, Fixed
from mpc.tensors.outlines import LOADER, Size, blank, name_of, outline_of
from mpc.tensors.tensor import SharedTensor

FORMAT = 1
_MARK = "minimal-disclosure shares"
_FIELDS = {"party": str, "save": str, "places": int, "requires_grad": bool, "addends": tuple}
_torch_save = torch.save  # a rehearsal wraps torch's own name for it
_load_parameters = crypten.nn.Module._load_from_state_dict_crypten

_classes: dict[str, type] = {
    name_of(kind): kind
    for kind in vars(torch.nn).values()
    if isinstance(kind, type) and issubclass(kind, torch.nn.Module)
}


def register_safe_class(kind: type) -> None:
    """Let a model hold modules of this class."""
    if not isinstance(kind, type):
        raise TypeError(f"give a class, not a {type(kind).__name__}")
    _classes[name_of(kind)] = kind


def read(f: Any, **options: Any) -> Any:
    """What `torch.save` wrote. Raises `ValueError` unless it holds only data and known classes."""
    with torch.serialization.safe_globals([*_classes.values(), set]):
        try:
            return torch.load(f, **{"map_location": "cpu", **options, "weights_only": True})
        except (FileNotFoundError, IsADirectoryError, PermissionError):
            raise
        except Exception as error:  # damage can raise anything, and torch's advice is to be unsafe
            named = re.search(r"GLOBAL ([\w.]{1,200})", str(error))
    if named:
        raise ValueError(
            f"{f} is refused: it calls for {named[1]}, which could run code. If that is a class "
            "of your model, give it as model_class, or to register_safe_class"
        )
    raise ValueError(f"{f} is damaged, or is not what torch.save writes by default")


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
            preloaded = _opened(f, load_closure, options)
        if not isinstance(preloaded, torch.Tensor | torch.nn.Module):
            raise TypeError(f"a tensor or a model can be loaded, not a {type(preloaded).__name__}")
        outline = preloaded.shape if torch.is_tensor(preloaded) else outline_of(preloaded)
    outline = links.broadcast_obj(outline, src)
    try:
        if is_tensor := isinstance(outline, torch.Size):
            msgspec.convert(list(outline), Size)
        elif not is_source:
            preloaded = blank(outline, _classes)
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"what rank {src} loaded is refused: {error}") from None
    if is_tensor:
        preloaded = SharedTensor(preloaded, size=outline, src=src, requires_grad=False)
    else:
        for layer in preloaded.modules():  # a program may convert only a part
            setattr(layer, LOADER, context().rank_of(src))
    preloaded.src = src
    return preloaded


def save(obj: Any, f: Any, save_closure: Callable[..., Any] = torch.save, **options: Any) -> None:
    """Write this party's shares of the secrets in a tensor, a list or a dict."""
    here, histories = context(), []
    this_save = here.new_history("save").hex()  # two sharings of one value do not add up

    def stored(value: Any) -> Any:
        if isinstance(value, crypten.nn.Module):
            raise TypeError("a CrypTen model cannot be saved whole: save its state_dict()")
        if not isinstance(value, SharedTensor):
            return value
        histories.append((secret := value._tensor.clone()).history)
        values = _seat(), this_save, secret.places, value.requires_grad, secret.addends
        return {
            _MARK: FORMAT,
            "check": digest(*values).hex(),
            **dict(zip(_FIELDS, values, strict=True)),
        }

    content, is_path = _throughout(obj, stored), isinstance(f, str | os.PathLike)
    here.clear_to_leave(digest("save", histories))
    if histories and here.is_rehearsal:
        paths = here.party.gather(digest(os.path.realpath(f) if is_path else here.party.rank))
        if len(set(paths)) < here.party.count:
            raise ValueError("the parties would overwrite each other's shares: name a file by rank")
    if histories and is_path and save_closure is _torch_save:
        Path(f).touch(0o600)
    save_closure(content, f, **options)
    communicator.get().barrier()


def load(f: Any, load_closure: Callable[..., Any] = torch.load, **options: Any) -> Any:
    """What `save` or `torch.save` wrote. All load shares together, each at the rank that saved."""
    if "src" in options:
        raise TypeError("load takes no src: use load_from_party")
    content, saves, numbers = _opened(f, load_closure, options), [], itertools.count(1)

    def noted(value: Any) -> Any:
        if _is_shares(value):
            _require_own(value, f)
            saves.append(value["save"])
        return value

    def restored(value: Any) -> Any:
        if not _is_shares(value):
            return value
        words = Shared(tuple(addend.numpy() for addend in value["addends"]), context().leads)
        history = digest(value["save"], next(numbers), value["places"], words.shape)
        secret = Fixed.admitted(words, value["places"], history)
        return SharedTensor.holding(secret).requires_grad_(value["requires_grad"])

    _throughout(content, noted)  # first, since shares that do not belong together are out of range
    if saves and len(set(context().party.gather(digest(saves)))) > 1:
        raise ValueError(f"{f} and the other parties' files are not from the same save")
    return _throughout(content, restored)


def load_state(module: Any, state: dict[str, Any], prefix: str, strict: bool) -> None:
    """CrypTen's leaves out the buffers, such as the running statistics of a batch norm."""
    _load_parameters(module, state, prefix, strict)
    for name, buffer in module.named_buffers(recurse=False):
        if (given := state.get(prefix + name)) is None and not strict:
            continue
        if given is None or (type(given), given.size()) != (type(buffer), buffer.size()):
            raise ValueError(f"the state has no {prefix}{name} of the model's size and secrecy")
        buffer.copy_(given.detach())


def _opened(f: Any, closure: Callable[..., Any], options: dict[str, Any]) -> Any:
    return (read if closure is torch.load else closure)(f, **options)


def _is_shares(value: Any) -> bool:
    return isinstance(value, dict) and _MARK in value


def _require_own(stored: dict[str, Any], f: Any) -> None:
    """That these are this party's shares. The check finds an accident, and is no signature."""
    if isinstance(version := stored[_MARK], int) and version > FORMAT:
        raise ValueError(f"{f} has shares of format {version}, which need a newer release")
    party, *_ = values = [stored.get(name) for name in _FIELDS]
    addends: Any = stored.get("addends")
    is_whole = (
        all(map(isinstance, values, _FIELDS.values()))
        and all(torch.is_tensor(each) and each.dtype == torch.int64 for each in addends)
        and stored["places"] in range(MAX_PLACES + 1)
        and stored.get("check") == digest(*values).hex()
    )
    if is_whole and party != _seat():
        raise ValueError(f"{f} has the shares of {party}, and this is {_seat()}")
    if not is_whole or len(addends) != len(context().leads):
        raise ValueError(f"the shares in {f} are damaged")


def _seat() -> str:
    party = context().party
    kind = "clear" if context().sees_values else "active" if party.is_active else "passive"
    return f"rank {party.rank} of {party.count} {kind} parties"


def _throughout(value: Any, change: Callable[[Any], Any]) -> Any:
    if (changed := change(value)) is not value:
        return changed
    if type(value) in (list, tuple):
        return type(value)(_throughout(item, change) for item in value)
    if isinstance(value, dict):
        value = copy.copy(value)  # a state_dict has its version in an attribute
        value.update({name: _throughout(item, change) for name, item in value.items()})
    return value
