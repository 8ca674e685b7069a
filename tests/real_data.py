"""Real data sets, which are not part of the repository."""

import os
from pathlib import Path

import pytest


def real(name):
    if not (folder := os.environ.get("DISCLOSE_DATA")):
        pytest.skip("set DISCLOSE_DATA to the folder of the public data sets")
    if not (path := Path(folder, name)).exists():
        pytest.skip(f"the data set {name} is not in {folder}")
    return path
