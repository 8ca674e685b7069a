"""What the other parties learn of a model that one party loads: its layers, and their settings."""

import inspect
import math
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Annotated, Any

import msgspec
import torch

from mpc.tensors.fixed import MAX_SIZE

MAX_NUMBERS = 1 << 28
"""In all of a model's tensors."""
LOADER = "_loaded_by"
"""The attribute of each layer that has the one rank whose weights are not zeros."""

_OF_ANY_MODULE = set(vars(torch.nn.Module())) - {"training"}
_TYPES = {str(kind): kind for kind in vars(torch).values() if isinstance(kind, torch.dtype)}

Name = Annotated[str, msgspec.Meta(max_length=200)]
Size = Annotated[list[Annotated[int, msgspec.Meta(ge=0, le=MAX_SIZE)]], msgspec.Meta(max_length=32)]


class _Tensor(msgspec.Struct, array_like=True):
    size: Size
    kind: Name
    is_parameter: bool
    requires_grad: bool


class _Layer(msgspec.Struct, array_like=True):
    path: Name
    kind: Name
    settings: dict[Name, Any]
    parameters: dict[Name, int | None]
    """Each is a place in the list of tensors, so that tied weights stay tied."""
    buffers: dict[Name, int | None]


_MANY = msgspec.Meta(max_length=100_000)
_Outline = tuple[Annotated[list[_Tensor], _MANY], Annotated[list[_Layer], _MANY]]


def name_of(kind: type) -> str:
    """As a pickle names it."""
    return f"{kind.__module__}.{kind.__qualname__}"


def outline_of(model: torch.nn.Module) -> Any:
    """Plain data, with no tensor's values and no attribute that the computation does not name."""
    tensors = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    places = {key: place for place, key in enumerate(tensors)}
    needed, layers = _needed({type(module) for module in model.modules()}), []
    for path, module in model.named_modules(remove_duplicate=False):
        kind = name_of(type(module))
        if module._forward_hooks or module._forward_pre_hooks:
            raise TypeError(f"a {kind} has hooks, which cannot be sent to the other parties")
        settings = {name: value for name, value in sorted(vars(module).items()) if name in needed}
        settings |= {name: None for name, part in module._modules.items() if part is None}
        for name, value in settings.items():
            if not _is_setting(value):
                raise TypeError(
                    f"{kind}.{name} would reach the other parties in the clear, and is more than a "
                    "setting. Make it a parameter, a buffer or a module"
                )
        held = (module._parameters, module._buffers)
        where = [{name: places.get(id(tensor)) for name, tensor in each.items()} for each in held]
        layers.append((path, kind, settings, *where))
    return [
        (
            list(each.shape),
            str(each.dtype),
            isinstance(each, torch.nn.Parameter),
            each.requires_grad,
        )
        for each in tensors.values()
    ], layers


def blank(outline: Any, classes: dict[str, type]) -> torch.nn.Module:
    """The model, with zeros. No constructor is run. Raises `ValueError` for a bad outline."""
    try:
        tensors, layers = msgspec.convert(outline, _Outline)
        for layer in layers:
            if not issubclass(classes.get(layer.kind, object), torch.nn.Module):
                raise ValueError(f"it holds a {layer.kind}: name that class, as model_class")
        counts = [math.prod(tensor.size) for tensor in tensors]
        if max(counts, default=0) > MAX_SIZE or sum(counts) > MAX_NUMBERS:
            raise ValueError(
                f"it has over {MAX_SIZE:,} numbers in a tensor or {MAX_NUMBERS:,} in all"
            )
        return _built(layers, dict(enumerate(map(_zeros, tensors))), classes)
    except (msgspec.ValidationError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"its outline is malformed ({str(error)[:200]})") from None


def _built(layers: list[_Layer], zeros: dict[Any, Any], classes: dict[str, type]) -> Any:
    modules: dict[str, torch.nn.Module] = {}
    zeros[None] = None
    for layer in layers:
        module: Any = object.__new__(classes[layer.kind])
        torch.nn.Module.__init__(module)
        for name, value in layer.settings.items():
            is_taken = name in _OF_ANY_MODULE or callable(getattr(type(module), name, None))
            if is_taken or name.startswith("__") or not _is_setting(value):
                raise ValueError(f"its {name} is no setting")
            vars(module)[name] = value
        for name, place in layer.parameters.items():
            module.register_parameter(name, zeros[place])
        for name, place in layer.buffers.items():
            module.register_buffer(name, zeros[place])
        if layer.path:
            parent, _, name = layer.path.rpartition(".")
            modules[parent].add_module(name, module)
        modules[layer.path] = module
    return modules[""]


def _zeros(like: _Tensor) -> torch.Tensor:
    zeros = torch.zeros(like.size, dtype=_TYPES[like.kind])
    return torch.nn.Parameter(zeros, like.requires_grad) if like.is_parameter else zeros


def _is_setting(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_setting, value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_setting, value))
    return value is None or isinstance(value, int | float | str)


def _needed(kinds: Iterable[type]) -> set[str]:
    """The names in `forward`, and in the methods that it names. A history of losses is not one."""
    bases = {base for kind in kinds for base in kind.__mro__} - {torch.nn.Module, object}
    names = {name for base in bases for name in vars(base).get("__constants__", ())}
    new = {"training", "forward", "__call__", "__getitem__", "__iter__", "extra_repr"}
    while new:
        names |= new
        members = [vars(base)[name] for base in bases for name in new if name in vars(base)]
        methods = [inspect.unwrap(getattr(member, "fget", member)) for member in members]
        codes = [method.__code__ for method in methods if inspect.isfunction(method)]
        new = {name for code in codes for name in _names_in(code)} - names
    return names - _OF_ANY_MODULE


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):  # for `getattr`
            yield constant
