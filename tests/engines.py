"""The engines of the differential tests, and which of their cases are always run."""

import pytest

from launch.engine import Parties

ENGINES = ["mpc", "plaintext", Parties(security="passive"), Parties(2)]


def on_every_engine(name, cases, *, quick):
    """Gives a test `name` and `engine`. On a `Parties`, all but `quick` are long."""
    assert set(quick) <= set(cases)
    pairs = [
        pytest.param(
            case,
            engine,
            id=f"{case}-{engine}",
            marks=pytest.mark.long if isinstance(engine, Parties) and case not in quick else (),
        )
        for case in cases
        for engine in ENGINES
    ]
    return pytest.mark.parametrize((name, "engine"), pairs)
