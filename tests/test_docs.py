"""The manual's Python examples run, and its links and references to code lead somewhere."""

import ast
import csv
import json
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

from launch.experiments import sweeps

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if not page.is_symlink()
}
EXAMPLES = {
    page.name: blocks
    for page, text in PAGES.items()
    if (blocks := re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples.py").write_text("\n".join(EXAMPLES[name]))
    runpy.run_path("examples.py")


@pytest.mark.slow
def test_the_notebook_goes_from_a_frame_to_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "docs/research/notebook.ipynb").read_text())["cells"]
    code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    Path("cells.py").write_text("\n".join(code))
    runpy.run_path("cells.py")
    assert Path("privacy/plot.pdf").read_bytes().startswith(b"%PDF")


def test_the_example_of_an_experiment_becomes_a_command(disclose, tmp_path, monkeypatch):
    (tmp_path / "class_balance.py").write_text(EXAMPLES["experiments.md"][-1])
    monkeypatch.setattr(sweeps, "__path__", [*sweeps.__path__, str(tmp_path)])
    out = tmp_path / "out"
    assert disclose("experiment", "class-balance", "--quick", "--out", out).status == 0
    [row] = csv.DictReader((out / "results.csv").read_text().splitlines())
    assert (row["percent"], row["outcome"]) == ("10", "verified")
    assert int(row["negatives_shown"]) > 0
    assert (out / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_readme_leads_to_every_page():
    listed = re.findall(r"^\|.*\]\((docs/[\w/]+\.md)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert sorted({ROOT / page for page in listed}) == list(PAGES)[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
        assert not anchor or anchor in slugs, anchor


def defined(scope, prefix=""):
    """The names that a module defines, with the members of its classes as `Class.member`."""
    for node in scope.body:
        match node:
            case ast.ClassDef(name=name):
                yield prefix + name
                yield from defined(node, f"{prefix}{name}.")
            case (
                ast.FunctionDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                yield prefix + name


def broken_references(text):
    """Each `path::name` that is not defined, and each path or dotted name that is not there."""
    for path, name in re.findall(r"`([^`\s]+)::([^`\s]+)`", text):
        file = ROOT / path
        if not file.is_file() or name not in defined(ast.parse(file.read_bytes())):
            yield f"{path}::{name}"
    for path in re.findall(r"`((?:launch|mpc|plaintext_ref|protocol|tests)/[\w./-]+)`", text):
        if not (ROOT / path).exists():
            yield path
    for name in re.findall(r"`((?:launch|mpc|plaintext_ref|protocol)(?:\.\w+)+)[`(]", text):
        try:
            pkgutil.resolve_name(name)
        except AttributeError:
            yield name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_references_to_code_exist(page):
    assert list(broken_references(PAGES[page])) == []


@pytest.mark.parametrize(
    "reference",
    [
        "mpc/absent.py",
        "mpc/absent.py::Party",
        "mpc/party.py::open",
        "mpc/party.py::Shared",
        "mpc.party.open",
    ],
)
def test_a_broken_reference_is_noticed(reference):
    assert list(broken_references(f"`mpc/party.py::Party.open`, `{reference}`")) == [reference]
