"""Imports go one way. They are read from the syntax tree, so those inside functions count."""

import ast
import importlib
import pkgutil
import subprocess
import sys
import zipfile
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path

import pytest

from launch.local.rehearsal import play
from launch.production.files import privilege_csv
from mpc.old_paths import MOVED, RENAMED
from protocol.documents.extracted import Reading
from protocol.messaging.privilege import Entry, Logged
from protocol.progress import silent
from protocol.sealing import Document
from protocol.tables.layout import Record

ROOT = Path(__file__).parents[1]
PACKAGES = "minimal_disclosure", "launch", "protocol", "mpc", "plaintext_ref"
TRUSTED_ENGINE = {"protocol/trent/trusted.py", "protocol/rados/trusted.py"}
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


def call(package, name, *arguments, **options):
    return pkgutil.resolve_name(f"{package}.{name}")(*arguments, **options)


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


def test_old_paths_still_import_and_nothing_of_ours_uses_them():
    for old, homes in MOVED.items():
        module, home = map(importlib.import_module, (old, homes.split()[0]))
        classes = {name: one for name, one in vars(home).items() if callable(one)}
        differing = {name for name, one in classes.items() if getattr(module, name) is not one}
        assert differing <= {"__getattr__", *RENAMED.get(old, ())}
    assert not any(importers(folder, MOVED) for folder in [*PACKAGES, "tests"])


def test_old_names_resolve_and_hide_no_current_one():
    for old, names in RENAMED.items():
        module = importlib.import_module(old)
        assert all(getattr(module, name) for name in names)
        assert not names.keys() & vars(module).keys()
        assert not hasattr(module, "never_there")


def test_an_old_name_imports_in_a_fresh_process():
    program = "from protocol.trent import Trent; from launch.cli.options import Seating"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_old_functions_for_tables_take_their_old_arguments():
    old = partial(call, "protocol.tables")
    assert old("decoding:to_utf8", "é".encode("utf-16"), "t") == "é".encode()
    arff = b"@attribute a string\n@attribute b real\n@data\n'x,y',1\n\nz,2\n"
    attributes, rows = old("arff:arff_as_csv", arff, "t")
    assert ([one.name for one in attributes], rows) == (["a", "b"], b'\n\n\n"x,y",1\n\nz,2')
    records = iter([Record(1, ["a", "b"]), Record(2, ["0,5", "x"])])
    assert old("reader:table_of_rows", records, "t", expect=["a"]).numbers("a") == [0.5]


def test_old_functions_for_documents_take_their_old_arguments():
    old = partial(call, "protocol.documents")
    table = old("json_lines:json_table", b'{"id": "b"}\n{"id": "a"}', "t", ())
    documents = [Document(name, b"") for name in ("x/a", "x/b")]
    assert old("keys:positions", table.column("id"), documents, are_files=True) == [1, 0]
    assert old("headers:headers_of", b"To: a\n\nCc: b").items() == [("To", "a")]
    with pytest.raises(zipfile.BadZipFile):
        old("docx:docx_text", b"no zip", Reading({}))


def test_old_functions_for_matters_take_their_old_arguments():
    assert call("protocol", "terms:default_audit_sample", 95) == 10
    assert call("protocol", "oblivious_cost:oblivious_size_problem", 10, 2) is None
    assert "up to" in call("protocol", "oblivious_cost:oblivious_size_problem", 10, 99)
    log = privilege_csv([Logged(7, True, True, Entry()), Logged(8, True, False, Entry())])
    assert call("launch", "production.listings:upheld_rows", log) == [7]
    inputs = call("launch", "rehearsal:Rehearsal.of_table", [[0], [1], [2]], [0, 0, 1])
    simulation = call("launch", "local.casting:cast", inputs.producer, "plaintext", 60)
    assert play(inputs, simulation, silent).outcome == "verified"


def test_of_the_protocol_only_the_trusted_engine_imports_the_reference():
    """And the policies, for their bounds and sizes: public arithmetic with no twin on shares."""
    names = "assurance", "audit", "bounding", "examination", "pursuit", "recall"
    policies = {f"protocol/policies/{name}.py" for name in names}
    assert importers("protocol", {"plaintext_ref"}) == TRUSTED_ENGINE | policies
    theirs = {name for one in policies for name in imports_under("protocol")[one]}
    modules = {name.split(".")[1] for name in theirs if name.startswith("plaintext_ref")}
    assert modules == {"audit", "recall", "recall_bound"}


def test_the_reference_does_not_reach_the_protocol_through_the_trusted_engine():
    modules = {path.removesuffix(".py").replace("/", ".") for path in TRUSTED_ENGINE}
    assert importers("protocol", modules) <= TRUSTED_ENGINE


@pytest.mark.parametrize("folder", [*PACKAGES, "tests"])
def test_nothing_imports_pickle(folder):
    assert importers(folder, PICKLES) == set()
