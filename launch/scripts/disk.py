"""One disk under several parties, for a script that expects its top level to run once.

Each party would write and remove the same files, under the others' hands. So they meet at each such
call, and only rank 0 makes it. And a party that the script did not ask for must not write over what
a rank has written, so its files are set aside.
"""

import builtins
import contextlib
import functools
import io
import os
import shutil
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import IO, Any

import torch
from crypten import communicator

from mpc.tensors.context import context, digest

_CHANGES = {
    os: ("mkdir", "makedirs", "remove", "unlink", "rmdir", "rename", "replace", "symlink"),
    shutil: ("rmtree", "move", "copy", "copy2", "copyfile", "copytree"),
    torch: ("save",),
}
_GO_BETWEENS = {"gzip", "logging", "numpy", "pandas", "pathlib", "torch", "zipfile"}
"""They open what the script names. Another library may do so in only some of the parties."""
_OF_ONE_PARTY = {"load_from_party", "save_from_party"}
"""They call the script's own closure in one party alone."""


class SharedDisk:
    """It acts only while the parties are known to run alike."""

    def __init__(self, is_the_users: Callable[[FrameType], bool]) -> None:
        self._is_the_users, self._are_alike = is_the_users, True
        self._owner = os.getpid(), threading.get_ident()
        self._rank = context().party.rank
        self.is_helper = False
        """Whether this party now runs a function that asked for fewer ranks."""
        self._aside: dict[str, str] = {}
        self._written: set[str] = set()
        self._files: weakref.WeakKeyDictionary[IO[Any], str] = weakref.WeakKeyDictionary()

    @property
    def has_open_files(self) -> bool:
        """Whether the script still holds one that it opened for writing."""
        return not all(file.closed for file in self._files)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Within it, Python's functions on files are those of this class."""
        with contextlib.ExitStack() as undo:
            self._folder = undo.enter_context(tempfile.TemporaryDirectory())
            for module, names in (*_CHANGES.items(), (builtins, ["open"]), (io, ["open"])):
                for name in names:
                    undo.callback(setattr, module, name, usual := getattr(module, name))
                    ours = self._open if name == "open" else self._change
                    call = functools.partial(self._call, ours, usual)
                    setattr(module, name, functools.update_wrapper(call, usual))
            yield

    def set_alike(self, are_alike: bool) -> None:
        """While they differ, each party's writes to a file that is still open are appended."""
        self._are_alike = are_alike
        for file, path in list(self._files.items()):
            with contextlib.suppress(ValueError, FileNotFoundError):  # closed, or removed
                file.flush()
                target = os.devnull if are_alike and self._rank else path
                os.dup2(new := os.open(target, os.O_RDWR | os.O_APPEND), file.fileno())
                os.close(new)

    def _call(self, ours: Any, usual: Any, /, *arguments: Any, **options: Any) -> Any:
        is_here = self._owner == (os.getpid(), threading.get_ident()) and "opener" not in options
        is_active = is_here and (self._are_alike or self.is_helper)
        if not (is_active and self._is_the_scripts(sys._getframe(1))):
            return usual(*arguments, **options)
        if self.is_helper:
            return self._set_aside(usual, list(arguments), options)
        self._are_alike = False  # one of these functions calls another
        try:
            return ours(usual, *arguments, **options)
        finally:
            self._are_alike = True

    def _is_the_scripts(self, frame: FrameType | None) -> bool:
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
            frame = frame.f_back
        if not (frame and self._is_the_users(frame)):
            return False
        callers = (caller.f_code.co_name for caller, _ in traceback.walk_stack(frame))
        return _OF_ONE_PARTY.isdisjoint(callers)

    def _set_aside(self, usual: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        """A helper can read back what it has written. Its other changes are not made."""
        if usual.__name__ not in ("open", "save"):
            return None
        is_saving = usual.__name__ == "save"
        if len(arguments) > is_saving and _is_path(arguments[is_saving]):
            path = os.path.realpath(arguments[is_saving])
            mode = "w" if is_saving else [*arguments, options.get("mode", "r")][1]
            if set(mode) & set("wax"):
                self._aside.setdefault(path, f"{self._folder}/{len(self._aside)}")
            arguments[is_saving] = self._aside.get(path, arguments[is_saving])
        return usual(*arguments, **options)

    def _change(self, usual: Any, /, *arguments: Any, **options: Any) -> Any:
        named = [path for path in (*arguments, *options.values()) if _is_path(path)]
        change = functools.partial(usual, *arguments, **options)
        made = named[-1] if usual.__module__ == "shutil" and len(named) > 1 else None
        return self._once(change, lambda: made, named) if named else change()

    def _open(self, usual: Any, /, file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        opening = functools.partial(usual, file, mode, *more, **options)
        if not _is_path(file) or (path := os.path.realpath(file)).startswith(("/dev/", "/proc/")):
            return opening()
        if not set(mode) & set("wax+"):
            if path in self._written:
                context().agree(digest("a file is read"))
            return opening()

        def stand_in() -> Any:
            with tempfile.TemporaryDirectory() as folder:
                if "+" in mode and "x" not in mode:
                    shutil.copyfile(path, f"{folder}/copy")
                return usual(f"{folder}/copy", mode, *more, **options)

        return self._once(opening, stand_in, [path], keeps=True)

    def _once(self, act: Any, instead: Any, paths: list[Any], keeps: bool = False) -> Any:
        here = context()
        here.agree(digest("a file is changed"))
        if len(set(here.party.gather(digest([os.fsencode(path) for path in paths])))) > 1:
            return act()  # temporary files, of which each party has its own
        try:
            made: Any = None if self._rank else act()
        except Exception:
            communicator.get().broadcast_obj(False, 0)
            raise
        has_worked = communicator.get().broadcast_obj(True, 0)
        if self._rank:
            made = instead() if has_worked else act()  # which fails here as it did there
        if keeps:
            self._written.add(paths[0])
            self._files[made] = paths[0]
        return made


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
