"""Imports go one way. They are read from the syntax tree, so those inside functions count."""

import ast
import subprocess
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = "minimal_disclosure", "launch", "protocol", "mpc", "plaintext_ref"
TRUSTED_ENGINE = {"protocol/trent/trusted.py", "protocol/rados/trusted.py"}
SINGLE_PARTY = {"launch/matter/discovery.py"}
EXPORTS = {"minimal_disclosure/rados.py", "minimal_disclosure/reference.py"}
PICKLES = {"pickle", "_pickle", "cloudpickle", "dill", "shelve"}


def imported(source, package):
    """The dotted names that a module of this package imports."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                origin = resolve_name("." * level + (module or ""), package)
                yield from (f"{origin}.{alias.name}" for alias in names)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield resolve_name(name, package)


@cache
def imports_under(folder):
    paths = sorted(path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.py"))
    assert paths, folder
    return {
        path.as_posix(): set(imported((ROOT / path).read_bytes(), ".".join(path.parent.parts)))
        for path in paths
    }


def importers(folder, modules):
    """The files under a folder that import any of these modules, or anything within one."""
    prefixes = tuple(f"{module}." for module in modules)
    return {
        path
        for path, names in imports_under(folder).items()
        if any(f"{name}.".startswith(prefixes) for name in names)
    }


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("import launch.api as api", "launch.api"),
        ("def late():\n    from launch import api", "launch.api"),
        ("if TYPE_CHECKING:\n    from launch.api import run", "launch.api.run"),
        ("from .. import trusted", "protocol.trusted"),
        ("importlib.import_module('launch')", "launch"),
        ("__import__('pickle')", "pickle"),
    ],
)
def test_every_form_of_import_is_seen(source, name):
    assert list(imported(source, "protocol.rados")) == [name]


def test_imports_keep_to_the_layers_and_have_no_cycle():
    """The layers are in pyproject.toml."""
    command = Path(sys.executable).with_name("lint-imports"), "--no-cache"
    linted = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_only_the_trusted_engine_and_the_experiments_import_the_reference():
    """Otherwise a differential test would compare the reference with itself."""
    found = {path for package in PACKAGES[:4] for path in importers(package, {"plaintext_ref"})}
    in_product = {path for path in found if not path.startswith("launch/experiments/")}
    assert in_product == TRUSTED_ENGINE | SINGLE_PARTY | EXPORTS


def test_the_reference_does_not_reach_the_protocol_through_the_trusted_engine():
    modules = {path.removesuffix(".py").replace("/", ".") for path in TRUSTED_ENGINE}
    assert importers("protocol", modules) <= TRUSTED_ENGINE


@pytest.mark.parametrize("folder", [*PACKAGES, "tests"])
def test_only_the_launcher_pickles_and_only_for_its_own_children(folder):
    allowed = {"launch/session/pickling.py"} if folder == "launch" else set()
    assert importers(folder, PICKLES) == allowed
