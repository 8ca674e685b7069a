import os
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pytest
from known_cases import FOLDER

from launch.cli import main
from launch.session import fork_server


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Extracted text stays out of the user's cache. Downloaded models are still found there."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    os.environ.setdefault("HF_HOME", os.path.join(usual, "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def warm_fork_servers():
    """They stay up, and import once what each role of a study or a discovery would import."""
    usual, slow = fork_server.shared_fork_server, ("opendp.measurements", "sklearn.svm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fork_server, "IDLE_SECONDS", 3600)
        patch.setattr(fork_server, "shared_fork_server", lambda *modules: usual(*modules, *slow))
        yield


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        quick = item.get_closest_marker("slow_but")
        if quick and not any(fnmatchcase(item.callspec.id, pattern) for pattern in quick.args):
            item.add_marker("slow")
        rare = item.get_closest_marker("long_for")
        if rare and any(fnmatchcase(item.callspec.id, pattern) for pattern in rare.args):
            item.add_marker("long")
    if not os.environ.get("EVERY_CASE"):
        config.hook.pytest_deselected(
            items=[one for one in items if one.get_closest_marker("long")]
        )
        items[:] = [one for one in items if not one.get_closest_marker("long")]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _without_skip((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _without_skip((yield), collector)


def _without_skip(report, node):
    """NO_SKIPS=1 says that every program, extra and data set should be there."""
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and os.environ.get("NO_SKIPS") and not node.get_closest_marker("may_skip"):
        report.outcome, report.longrepr = "failed", f"NO_SKIPS is set. {report.longrepr[2]}"
    return report


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str


@pytest.fixture
def disclose(monkeypatch, capsys):
    """The command, in this process, so that every test shares one import of torch."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["disclose", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Ended(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def run_case(disclose):
    def call(name, *options):
        columns = ("--id", "id", "--label", "label", "--truth", "truth")
        return disclose("run", FOLDER / f"{name}.csv", *columns, *options)

    return call


@pytest.fixture
def run_text(disclose, tmp_path):
    def call(text, *options):
        table = tmp_path / "table.csv"
        table.write_text(text, encoding="utf-8")
        return disclose("run", table, "--label", "label", "--engine", "plaintext", *options)

    return call
