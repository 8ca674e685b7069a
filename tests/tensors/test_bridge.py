"""`Shared` and CrypTensors in one computation, and several results from one `compute`."""

import subprocess
import sys

import numpy as np
import pytest

from minimal_disclosure import BadInput, Parties
from minimal_disclosure.shares import (
    Mismatch,
    compute,
    current_party,
    is_negative,
    run_crypten,
    to_crypten,
    to_shared,
)
from mpc.tensors.guard import OPENING

PASSIVE = Parties(security="passive")
X = np.array([[3, -8], [5, 1 << 40]])


@pytest.mark.parametrize("engine", ["mpc", PASSIVE], ids=["active", "passive"])
def test_converting_is_exact(engine):
    def there_and_back(party, x):
        return to_shared(to_crypten(x)), to_shared(to_crypten(x, 4), 6)

    done = compute(there_and_back, X, reference=lambda x: (x, 4 * x), engine=engine)
    assert [opening.what for opening in done.openings] == [OPENING, OPENING, "result"]


def test_a_conversion_is_a_copy():
    def overwrite(party, x):
        tensor = to_crypten(x)
        back = to_shared(tensor)
        tensor.mul_(2)
        return x, back, tensor

    assert [value.tolist() for value in compute(overwrite, [1, 2]).value] == [
        [1, 2],
        [1, 2],
        [2, 4],
    ]


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
def test_a_function_may_mix_circuits_with_crypten_and_return_several_values(engine):
    def scores(party, x):
        import crypten

        model = crypten.nn.Linear(2, 1, bias=False)
        model.weight.data[:] = 0.25
        tensor = model.eval().encrypt()(to_crypten(x, 1))
        return tensor.sigmoid(), is_negative(party, to_shared(tensor, 16)), x.sum(0).sum(0)

    def reference(x):
        score = x.sum(1, keepdims=True) / 8
        return 1 / (1 + np.exp(-score)), score < 0, x.sum()

    done = compute(scores, [[3, -8], [5, 9]], reference=reference, tolerance=0.003, engine=engine)
    assert [value.dtype.kind for value in done.value] == ["f", "i", "i"]
    assert {opening.what for opening in done.openings} - {OPENING} == {"result"}
    assert "3 values" in repr(done)


def test_two_parties_multiply_two_vectors():
    done = compute(lambda party, x: to_crypten(x) @ to_crypten(x), [3, -4], engine=Parties(2))
    assert done.value == 25


def test_a_script_may_use_the_circuits():
    def program():
        import crypten

        x = crypten.cryptensor([1.5, -2], src=1)
        return to_crypten(is_negative(current_party(), to_shared(x, 16))).get_plain_text().tolist()

    assert run_crypten(program).values == [[0, 1]] * 3


def test_the_trial_run_finds_an_overflow_in_crypten():
    with pytest.raises(BadInput, match=r"would go wrong: overflow.* below 1,073,741,824"):
        compute(lambda party, x: to_crypten(x, 16).square(), [1 << 32])


def test_places_are_never_dropped_in_silence():
    with pytest.raises(ValueError, match="give precision=16"):
        compute(lambda party, x: to_shared(to_crypten(x) / 3), [1])


@pytest.mark.parametrize(
    ("tried", "run"),
    [
        (lambda x: to_crypten(x, 4), lambda x: to_crypten(x, 8)),
        (lambda x: x, lambda x: to_crypten(x, 8)),
        (lambda x: (x,), lambda x: x),
    ],
)
def test_a_result_is_never_read_with_the_places_of_another(tried, run):
    with pytest.raises(BadInput, match="than in the trial run"):
        compute(lambda party, x: (run if party.count > 1 else tried)(x), [256], engine=PASSIVE)


def test_crypten_is_as_it_was_afterwards():
    import crypten

    before = crypten.init, crypten.mpc.MPCTensor, crypten.get_default_cryptensor_type()
    compute(lambda party, x: to_crypten(x), [1], engine="plaintext")
    assert (crypten.init, crypten.mpc.MPCTensor, crypten.get_default_cryptensor_type()) == before
    with pytest.raises(RuntimeError, match="only in a party"):
        current_party()


@pytest.mark.parametrize(
    ("reference", "complaint"),
    [
        (lambda x: (x, x), "up to 2"),
        (lambda x: (x,), "must return as many"),
        (lambda x: (x, 2 * x[0]), "shape"),
    ],
)
def test_each_of_several_values_is_compared_with_the_reference(reference, complaint):
    with pytest.raises(Mismatch, match=complaint):
        compute(lambda party, x: (x, 2 * x), [1, 2], reference=reference, engine="plaintext")


@pytest.mark.parametrize("function", [lambda party, x: (), lambda party, x: (x, 3)])
def test_only_secrets_can_be_returned(function):
    with pytest.raises(BadInput, match="or a tuple of them"):
        compute(function, [1])


@pytest.mark.slow
def test_once_installed_crypten_imports_by_itself(tmp_path):
    subprocess.run([sys.executable, "-I", "-c", "import crypten"], cwd=tmp_path, check=True)
