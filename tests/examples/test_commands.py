"""Each example as a reader runs it: unmodified, with no argument, and actively secure."""

import ast
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTS = {
    "separability": (
        "An honest producer withholds 79 rows. Proved: True\n"
        "A cheating producer withholds 79 rows. Proved: False\n",
        "2 to all parties, of size 2 in all",
    ),
    "svm_check": (
        "The SVM is accepted: True. Rows produced: 148\n"
        "A greedy classifier is accepted: False. Rows produced: 0\n",
        "4 to all parties, of size 1,002 in all",
    ),
    "soft_margin_svm": (
        r"The model is right on 2[56]\d of 269 public rows.\n",
        "2 to rank 0, of size 11 in all",
    ),
    "radoboost": (
        r"θ uses the features \[6, 7\].\nIt is right on 2(39|40) of 269 public rows.\n",
        "1 to rank 0, of size 10 in all",
    ),
}


@pytest.mark.parametrize("name", PRINTS)
@pytest.mark.slow_but("separability", "svm_check")
@pytest.mark.long_for("soft_margin_svm")
def test_it_runs_and_opens_only_its_result(disclose, name):
    printed, opened = PRINTS[name]
    ended = disclose("crypten", EXAMPLES / f"{name}.py")
    assert ended.status == 0, ended.err
    assert re.fullmatch(printed, ended.out)
    assert "Active security" in ended.err
    assert re.findall(r"\.py, line \d+: (.*)", ended.err) == [opened]


@pytest.mark.parametrize("name", PRINTS)
def test_it_imports_nothing_of_ours(name):
    nodes = list(ast.walk(ast.parse((EXAMPLES / f"{name}.py").read_bytes())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    allowed = {"crypten", "numpy", "scipy", "sklearn", "torch"}
    assert {module.partition(".")[0] for module in modules} <= allowed
