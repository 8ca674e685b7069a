"""The manual's examples run, and the links, names, commands and flags that it shows exist."""

import ast
import csv
import inspect
import json
import pkgutil
import re
import runpy
from functools import cache
from pathlib import Path

import pytest
import typer

from launch.cli import application
from launch.experiments import sweeps

ROOT = Path(__file__).parents[1]
PACKAGES = "launch|minimal_disclosure|mpc|plaintext_ref|protocol"
FLAG = r"--[a-z][a-z-]*"
PAGES = {
    page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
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


def test_the_readmes_script_prints_what_the_readme_says(disclose, tmp_path):
    readme = PAGES[ROOT / "README.md"]
    (script,) = re.findall(r"^```py\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    (tmp_path / "richest.py").write_text(script)
    ended = disclose("crypten", tmp_path / "richest.py")
    assert (ended.status, ended.out) == (0, "mean 62.0, richest rank 1\n")
    assert f"`{ended.out.strip()}`" in readme
    cheated = disclose(
        "crypten", *re.findall(r"`(--deviate) (\S+)`", readme)[0], tmp_path / "richest.py"
    )
    assert (cheated.status, cheated.out, "is at fault" in cheated.err) == (3, "", True)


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
    contents = PAGES[ROOT / "README.md"].partition("## The manual")[2]
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", contents)
    assert sorted({ROOT / page for page in listed}) == list(PAGES)[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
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


@cache
def defined_in(file):
    return set(defined(ast.parse(file.read_bytes()))) if file.is_file() else set()


def broken_references(text):
    """Each `path::name` that is not defined, and each path or dotted name that is not there."""
    for path, name in re.findall(r"`([^`\s]+)::([^`\s]+)`", text):
        if name not in defined_in(ROOT / path):
            yield f"{path}::{name}"
    for path in re.findall(rf"`((?:{PACKAGES}|tests)/[\w./-]+)`", text):
        if not (ROOT / path).exists():
            yield path
    for name in re.findall(rf"`((?:{PACKAGES}|md)(?:\.\w+)+)[`(]", text):
        try:
            pkgutil.resolve_name(re.sub(r"^md\.", "minimal_disclosure.", name))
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
        "md.absent",
    ],
)
def test_a_broken_reference_is_noticed(reference):
    assert list(broken_references(f"`mpc/party.py::Party.open`, `{reference}`")) == [reference]


def test_examples_use_only_the_public_package():
    code = "\n".join(block for blocks in EXAMPLES.values() for block in blocks)
    imported = re.findall(rf"^(?:from|import) ({PACKAGES})\b", code, re.MULTILINE)
    assert set(imported) == {"minimal_disclosure"}


# What the users' pages of a release have shown must go on working. For a module these are its
# names, for a class its members, and for a function its parameters.
PLAYING = "engine deadline progress strategies forfeit_all"
RELEASED_NAMES = {
    "launch.api": "discover run run_documents run_producers",
    "launch.engine": "Parties",
    "launch.policy": "AuditPolicy RecallPolicy",
    "launch.production.verify": "verify",
    "minimal_disclosure": """AuditPolicy BadInput Cost CounterExample DisclosureError
        DiscoveryResult Distance Document Parties PeerFault PrivilegeClaim RecallPolicy Result
        SafeRegion Strategies Undecided discover iia_counter_example load_collection rados run
        run_documents run_producers shares verify""",
    "minimal_disclosure.AuditPolicy": "cap confidence depth request sample seed",
    "minimal_disclosure.CounterExample": "after before irrelevant",
    "minimal_disclosure.Cost": "bytes colluders messages parties preprocessing rounds",
    "minimal_disclosure.DiscoveryResult": "classifier produced sample sample_size",
    "minimal_disclosure.Parties": "count deviate security",
    "minimal_disclosure.PeerFault": "reason role",
    "minimal_disclosure.RecallPolicy": "cap confidence in_camera recall request seed",
    "minimal_disclosure.Result": """as_json audit cost deliveries disclosed disputed documents
        featuriser headline matter openings outcome overturned privilege_log production record
        requesters_json rounded_columns textless to_frame tolerance uncertified
        unneeded""",
    "minimal_disclosure.SafeRegion": "contains",
    "minimal_disclosure.Strategies": "court producer ranker requester",
    "minimal_disclosure.discover": f"""{PLAYING} cap check columns features ids kernel labels
        learner sample seed single_party truth""",
    "minimal_disclosure.run": f"{PLAYING} columns ids kernel labels policy solver truth",
    "minimal_disclosure.run_documents": f"{PLAYING} labels policy privileged truth",
    "minimal_disclosure.run_producers": PLAYING,
    "minimal_disclosure.experiments": """Axis Dataset Experiment Panel Plot Settings crossed
        figure_of measures run strict""",
    "minimal_disclosure.experiments.Dataset": "of",
    "minimal_disclosure.rados": """Model Privacy RadoBoostClassifier RadoSet Recipe attack craft
        evaluate train""",
    "minimal_disclosure.rados.Model": "decision_function load predict privacy save theta to_frame",
    "minimal_disclosure.rados.RadoSet": "load privacy save to_frame",
    "minimal_disclosure.rados.Recipe": """bounds classes columns count delta epsilon intercept
        mechanism sensitive steps support""",
    "minimal_disclosure.rados.craft": "deadline engine masks progress seed",
    "minimal_disclosure.rados.train": "deadline engine progress rounds temper weak_learner",
    "minimal_disclosure.shares": """Computation Mismatch Party Shared SharedBits absolute arg_min
        compute fixed_point is_negative one_hot select""",
    "minimal_disclosure.shares.Party": "matmul multiply open open_bits release truncate",
    "minimal_disclosure.shares.compute": "engine modular reference tolerance",
    "minimal_disclosure.shares.fixed_point": """ONE half_log_odds magnitude mantissa multiply
        product reciprocal""",
    "plaintext_ref.algorithm1": "critical_points_protocol",
    "plaintext_ref.critical_points": "critical_points leak",
    "plaintext_ref.kernels": "gram_critical_points gram_leak",
    "plaintext_ref.rados.estimator": "RadoBoostClassifier",
    "protocol.documents.collection": "load_collection",
    "protocol.documents.collection.load_collection": "encoding id text",
    "protocol.documents.extraction": "extract",
    "protocol.documents.labels": "read_labels",
    "protocol.errors": "BadInput",
    "protocol.policies.strict": "Strict",
    "protocol.policies.strict.Strict": "cap",
    "protocol.tables": """class_labels feature_names feature_values labelled_rows read_bounds
        read_table""",
    "protocol.tables.Table": "ids labels numbers text",
    "protocol.tables.read_table": "expect fixed header",
}


def names_within(owner):
    """The attributes of a module, class or function, with its parameters and annotated fields."""
    names = set(dir(owner))
    if callable(owner):
        names.update(inspect.signature(owner).parameters)
    for base in getattr(owner, "__mro__", ()):
        names.update(inspect.get_annotations(base))
    return names


def test_released_python_names_still_resolve():
    missing = [
        f"{owner}.{name}"
        for owner, names in RELEASED_NAMES.items()
        for name in set(names.split()) - names_within(pkgutil.resolve_name(owner))
    ]
    assert missing == []


TABLE = "--decimal --encoding --id --label --no-header --positive"
SOURCE = f"""{TABLE} --basis --cache --dask --description --featuriser --labels --no-cache
    --notices --privileged --text"""
SCOPE = "--custodian --dates --term"
TERMS = "--confidence --depth --in-camera --policy --recall --request --sample"
COMMITTEE = "--deviate --engine --parties --preprocessing --security"
REHEARSAL = f"""{SOURCE} {SCOPE} {COMMITTEE} --after --bates --bates-start --cap --deadline
    --dimensions --forfeit-all --json --kernel --legend --model --name --out --seed --truth"""
RECIPE = "--bounds --delta --epsilon --mechanism --rados --sensitive --steps --support"
EXAMPLES_OF_OWNERS = f"{TABLE} {RECIPE} --ignore --positive-from --seed"
RELEASED_COMMANDS = {
    "bench": "",
    "check": "--home --links --listen",
    "clawback apply": "",
    "clawback request": "--basis --description",
    "clawback rule": "--deny --uphold",
    "court": "--home --port",
    "demo": f"{COMMITTEE} --only",
    "discover": f"{REHEARSAL} --check --sample --single-party",
    "experiment": f"""{TABLE} --dask --data --jobs --labels --out --quick --repeats --reuse --seed
        --truth""",
    "keygen": "--days --home",
    "matter": f"""{SCOPE} {TERMS} --after --cap --court --deadline --featuriser --forfeit-all
        --legend --name --party --producer --requester --security""",
    "matter end": "--abandon --home --yes",
    "matter renew": "--cap --out --party",
    "matter status": "--home",
    "party": "--home --listen",
    "plan": f"{SOURCE} {SCOPE} {TERMS} --dimensions --json --model --out --save-featuriser",
    "produce": f"{SOURCE} --after --home --no-screen --port --screen --yes",
    "rados attack": EXAMPLES_OF_OWNERS,
    "rados contribute": "--budget --label --not-private",
    "rados craft": f"{EXAMPLES_OF_OWNERS} {COMMITTEE} --not-private --out",
    "rados evaluate": f"{EXAMPLES_OF_OWNERS} {COMMITTEE} --folds --learner",
    "rados party": "--listen",
    "rados predict": "--label",
    "rados receive": "--out",
    "rados spent": "",
    "rados study": "--bounds --craft --epsilon --mechanism --owner --party --receiver",
    "rados train": f"{EXAMPLES_OF_OWNERS} {COMMITTEE} --not-private --out --rounds",
    "request": "--bates --bates-start --home --out --port",
    "review export": "--home",
    "review import": "--home --keep --replace --submit",
    "review page": "--home",
    "run": f"{REHEARSAL} {TERMS} --solver",
    "verify": "--json --matter",
}


@pytest.fixture(scope="module")
def commands():
    """The flags of each command of `disclose`, by its name, such as "matter end"."""

    def walk(command, name):
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        yield name.strip(), flags | {"--help"}
        for word, subcommand in getattr(command, "commands", {}).items():
            yield from walk(subcommand, f"{name} {word}")

    return dict(walk(typer.main.get_command(application()), ""))


def test_released_commands_keep_their_flags(commands):
    missing = [
        f"{name} {flag}"
        for name, flags in RELEASED_COMMANDS.items()
        for flag in set(flags.split()) - commands[name]
    ]
    assert missing == []


def unknown_to_the_command(text, commands):
    """Each command that a page shows and `disclose` lacks, and each such flag."""
    groups = {name.split()[0] for name in commands if " " in name}
    calls = re.findall(r"(?:`|^ *|bin/)disclose ([^`\n]+)", text.replace("\\\n", ""), re.MULTILINE)
    for call in calls:
        name, second, *_ = [*call.split(), ""]
        if name in groups and second.isalpha():
            name = f"{name} {second}"
        if name in commands:
            yield from set(re.findall(FLAG, call)) - commands[name]
        else:
            yield name
    every_flag = set().union(*commands.values())
    first_words = "|".join({word for name in commands for word in name.split()})
    for span in re.findall(rf"`((?:(?:{first_words}) )*--[a-z][^`\n]*)`", text):
        yield from set(re.findall(FLAG, span)) - every_flag


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_flags_exist(page, commands):
    assert list(unknown_to_the_command(PAGES[page], commands)) == []


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("`disclose absent`", "absent"),
        ("`disclose matter absent`", "matter absent"),
        ("disclose verify folder \\\n  --cap 1", "--cap"),
        ("`--absent N`", "--absent"),
        ("`run --absent`", "--absent"),
    ],
)
def test_an_unknown_command_or_flag_is_noticed(text, unknown, commands):
    assert list(unknown_to_the_command(text, commands)) == [unknown]
