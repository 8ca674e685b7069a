import textwrap

import pytest

IMPORTS = "import os, sys, torch, crypten, crypten.communicator as comm, crypten.mpc as mpc"


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Writes a script in the current folder. Its first line is the usual imports."""
    monkeypatch.chdir(tmp_path)

    def write(body, name="script.py"):
        (tmp_path / name).write_text(IMPORTS + textwrap.dedent(body))
        return name

    return write
