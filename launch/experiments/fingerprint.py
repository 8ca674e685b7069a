"""A digest of the code behind a sweep, so that trials of different code are never mixed.

A pickle of the trial function would not do. It changes with a comment, a file's path or a
notebook's cell number, and it names an imported function without holding its code.
"""

import contextlib
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

_ROOT = Path(__file__).parents[2]
_PACKAGES = "launch", "minimal_disclosure", "mpc", "plaintext_ref", "protocol"
_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(f"{_ROOT / name}/" for name in _PACKAGES),
)
_METHODS = FunctionType, staticmethod, classmethod, property
_WRAPPED = "__wrapped__", "__func__", "__self__", "fget"


def digest(function: object) -> str:
    """The SHA-256 of this package, and of all that `function` uses outside installed libraries."""
    files = sorted(path for name in _PACKAGES for path in (_ROOT / name).rglob("*.py"))
    total, seen = hashlib.sha256(b"".join(map(Path.read_bytes, files))), dict[int, object]()

    def add(value: Any) -> None:
        if isinstance(value, FunctionType | ModuleType | type):
            if id(value) in seen:
                return
            seen[id(value)] = value
        if (parts := _parts_of(value)) is None:
            with contextlib.suppress(Exception):  # an open file, say, has no content to compare
                total.update(joblib.hash(value).encode())
            wrapped = [getattr(value, name) for name in _WRAPPED if hasattr(value, name)]
            parts = [type(value), *wrapped]
        for part in parts:
            add(part)

    add(function)
    return total.hexdigest()


def _parts_of(value: Any) -> list[Any] | None:
    """What a piece of code or a container is made of. None for any other value."""
    match value:
        case FunctionType() | ModuleType() | type() if _is_installed(value):
            return [value.__name__]
        case FunctionType():
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _used_by(value)]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case ModuleType() | type():
            members = [
                (name, member)
                for name, member in vars(value).items()
                if isinstance(member, _METHODS) or not name.startswith("_")
            ]
            return [*members, *getattr(value, "__bases__", ())]
        case partial():
            return [value.func, value.args, value.keywords]
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(repr, value))
    return None


def _used_by(function: FunctionType) -> dict[str, Any]:
    """The global and enclosed variables that the function reads, by name."""

    def names(code: CodeType) -> Iterator[str]:
        yield from code.co_names
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from names(inner)

    outer = function.__globals__
    used = {name: outer[name] for name in names(function.__code__) if name in outer}
    return used | dict(inspect.getclosurevars(function).nonlocals)


def _is_installed(value: Any) -> bool:
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return False
    file = getattr(module, "__file__", None)
    return not file or file.startswith(_INSTALLED)
