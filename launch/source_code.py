"""A researcher's functions, even a notebook's: as text for another process, and as a digest."""

import contextlib
import hashlib
import inspect
import pkgutil
import sys
import sysconfig
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args

import msgspec

from protocol.errors import BadInput

_Plain = bool | int | float | str
_PLAIN = get_args(_Plain)
_CODE = FunctionType, staticmethod, classmethod, property
_WRAPPED = "__wrapped__", "__func__", "__self__", "fget"
_ROOT = Path(__file__).parents[1]
_PACKAGES = "launch", "minimal_disclosure", "mpc", "plaintext_ref", "protocol"
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(str(_ROOT / name) + "/" for name in _PACKAGES),
)


class Portable(msgspec.Struct):
    """For the processes of a rehearsal, which this one started. It never crosses a network."""

    name: str
    sources: list[tuple[str, str]]
    defaults: dict[str, tuple[list[_Plain | None], dict[str, _Plain | None]]]
    imports: dict[str, str]
    constants: dict[str, _Plain]
    path: list[str]

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Portable":
        found = cls("", [], {}, {}, {}, list(map(str, sys.path)))
        found.name = getattr(function, "__name__", "function")
        found._add(found.name, function, {})
        return found

    def load(self) -> Any:
        sys.path += self.path
        scope = {name: pkgutil.resolve_name(at) for name, at in self.imports.items()}
        scope |= self.constants
        for name, source in self.sources:
            # Built from its code alone: its defaults were worked out where it was defined.
            module = compile(source, name, "exec")
            code = [one for one in module.co_consts if isinstance(one, CodeType)][-1]
            by_place, by_name = self.defaults[name]
            scope[name] = FunctionType(code, scope, name, tuple(by_place))
            scope[name].__kwdefaults__ = by_name
        return scope[self.name]

    def _add(self, name: str, value: Any, seen: dict[str, Any]) -> None:
        if name in seen:
            if seen[name] is not value and repr(seen[name]) != repr(value):
                raise BadInput(
                    f"{name} stands for two things in what is sent to the parties; rename one, or "
                    "pass it as an argument"
                )
            return
        seen[name] = value
        if type(value) in _PLAIN:
            self.constants[name] = value
        elif address := _address(value):
            self.imports[name] = address
        elif isinstance(value, FunctionType) and (source := _definition(value)):
            self.sources.append((name, source))
            for default in (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()):
                if default is not None and type(default) not in _PLAIN:
                    raise BadInput(f"a default of {name} must be a number, a string or None")
            self.defaults[name] = [*(value.__defaults__ or ())], value.__kwdefaults__ or {}
            for other, used in _used_by(value).items():
                self._add(other, used, seen)
        else:
            raise BadInput(
                f"{name} cannot be sent to the parties. Write the function with a plain `def`, in "
                "a file or a notebook. From outside it may use modules, functions, numbers and "
                "strings; pass arrays as inputs"
            )


def digest(*own: object) -> str:
    """Of this package, and of whatever these use that is not in an installed library."""
    import joblib

    files = sorted(path for name in _PACKAGES for path in (_ROOT / name).rglob("*.py"))
    total, seen = hashlib.sha256(b"".join(map(Path.read_bytes, files))), dict[int, object]()

    def add(value: Any) -> None:
        if isinstance(value, FunctionType | ModuleType | type):
            if id(value) in seen:
                return
            seen[id(value)] = value
        parts: list[Any] = []
        if isinstance(value, CodeType):
            parts = [value.co_code, value.co_names, value.co_consts]
        elif isinstance(value, partial):
            parts = [value.func, value.args, value.keywords]
        elif isinstance(value, dict | list | tuple):
            parts = [*(value.items() if isinstance(value, dict) else value)]
        elif isinstance(value, FunctionType | ModuleType | type) and _is_installed(value):
            parts = [value.__name__]
        elif isinstance(value, FunctionType):
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__, _used_by(value)]
        elif isinstance(value, ModuleType | type):
            members = vars(value).items()
            parts = [one for one in members if isinstance(one[1], _CODE) or one[0][0] != "_"]
            parts += getattr(value, "__bases__", ())
        elif isinstance(value, set | frozenset):
            parts = sorted(map(repr, value))
        else:
            parts = [
                type(value),
                *(getattr(value, name) for name in _WRAPPED if hasattr(value, name)),
            ]
            with contextlib.suppress(Exception):  # an open file, say, has no content to compare
                total.update(joblib.hash(value).encode())
        for part in parts:
            add(part)

    add(own)
    return total.hexdigest()


def _used_by(function: FunctionType) -> dict[str, Any]:
    def names(code: CodeType) -> Iterator[str]:
        yield from code.co_names
        for inner in code.co_consts:
            yield from names(inner) if isinstance(inner, CodeType) else ()

    outer = function.__globals__
    used = {name: outer[name] for name in names(function.__code__) if name in outer}
    return used | dict(inspect.getclosurevars(function).nonlocals)


def _is_installed(value: Any) -> bool:
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return False
    return (getattr(module, "__file__", None) or _LIBRARIES[0]).startswith(_LIBRARIES)


def _address(value: Any) -> str | None:
    """Where to import it from. A function of the user's own may have changed on disk since."""
    if isinstance(value, ModuleType):
        return value.__name__
    with contextlib.suppress(AttributeError, ImportError, ValueError):
        address = f"{value.__module__}:{value.__qualname__}"
        if _is_installed(value) and pkgutil.resolve_name(address) is value:
            return address
    return None


def _definition(function: FunctionType) -> str | None:
    with contextlib.suppress(OSError):
        if (source := textwrap.dedent(inspect.getsource(function))).startswith("def "):
            return source
    return None
