"""`run_crypten` on functions, as from a notebook."""

import crypten
import crypten.communicator as comm
import numpy as np
import pytest
import torch
from crypten.config import cfg

from minimal_disclosure.shares import run_crypten
from mpc.tensors.plain import packed, unpacked
from protocol.errors import BadInput


def test_a_private_value_reaches_only_its_party():
    def total(own, scale):
        import gc

        held = [each for each in gc.get_objects() if type(each) is dict and "salary" in each]
        secrets = [crypten.cryptensor([own["salary"]], src=src) for src in range(3)]
        return held, (sum(secrets) * scale).get_plain_text(dst=0)

    private = [{"salary": torch.tensor(value)} for value in (10.0, 20.0, 40.0)]
    done = run_crypten(total, 2, private=private)
    assert done.values == [([private[0]], 140), ([private[1]], None), ([private[2]], None)]


def test_the_collectives_count_only_the_ranks_that_were_asked_for():
    def talk():
        links = comm.get()
        own = torch.tensor([links.get_rank() + 2])
        sent = links.send(own, 1) if links.get_rank() == 0 else links.recv(own, 0)
        answer = links.recv_obj(1) if links.get_rank() == 0 else links.send_obj("ok", 0)
        return (
            sent,
            answer,
            links.all_reduce(own),
            links.all_reduce(own, torch.distributed.ReduceOp.PRODUCT),
            links.all_gather(own),
            links.gather(own, 1),
            links.reduce(own, 0),
            links.scatter([own * 10, own * 20], 1),
            links.broadcast_obj({"from": links.get_rank()}, 1),
        )

    assert run_crypten(crypten.mpc.run_multiprocess(world_size=2)(talk)).values == [
        (None, "ok", 5, 6, [2, 3], [None], 5, 30, {"from": 1}),
        (2, None, 5, 6, [2, 3], [2, 3], None, 60, {"from": 1}),
        None,
    ]


def test_a_function_may_call_one_that_stock_crypten_decorated_and_keeps_its_settings():
    @crypten.mpc.run_multiprocess(world_size=2)
    def inner():
        secret = crypten.cryptensor([1.0])
        return type(secret).__name__, secret.reveal().item()

    def outer():
        first = inner()
        cfg.encoder.precision_bits = 4
        return first + inner()

    with cfg.temp_override({"encoder.precision_bits": 8}):
        values = run_crypten(outer).values
    assert values[2] == [("SharedTensor", 256)] * 2 + [("SharedTensor", 16)] * 2


def test_cross_entropy_keeps_the_classes_of_a_batch_of_one():
    x = torch.arange(12.0).reshape(1, 3, 4).sin()
    y = torch.eye(3)[[0, 2, 1, 1]].t()[None]

    def loss():
        return crypten.nn.CrossEntropyLoss()(crypten.cryptensor(x), y).get_plain_text().item()

    expected = torch.nn.functional.cross_entropy(x, y).item()
    assert run_crypten(loss, debug=True).values == pytest.approx([expected] * 3, abs=0.01)


def test_debugging_names_the_line_of_a_function_that_has_no_file():
    cell = {"crypten": crypten}
    source = "def grow():\n    x = crypten.cryptensor([1e6])\n    return x * x\n"
    exec(compile(source, "kernel/4.py", "exec"), cell)
    with pytest.raises(BadInput, match=r'(?s)"kernel/4.py", line 3, in grow.*overflow'):
        run_crypten(cell["grow"], debug=True)

    def grow():
        return crypten.cryptensor([1e6]).square()

    with pytest.raises(BadInput, match=r"(?s)in grow\n.*square\(\).*overflow"):
        run_crypten(grow, engine="plaintext")


@pytest.mark.parametrize(
    ("program", "private", "says"),
    [
        (7, None, "a path or a function"),
        ("missing.py", None, "missing.py"),
        (print, [1, 2], "3 entries"),
        (print, [1, 2, object()], "cannot be sent"),
        (print, [1, 2, 1 << 70], "cannot be sent"),
        (lambda: crypten.cryptensor([1]), None, "SharedTensor cannot be sent"),
        (lambda: comm.get().all_gather(torch.tensor([1, 0.5, 1][comm.get().rank])), None, "not of"),
    ],
)
def test_bad_input_names_its_cause(program, private, says):
    with pytest.raises(BadInput, match=says):
        run_crypten(program, private=private)


def test_plain_values_come_back_as_they_were_and_other_bytes_are_refused():
    value = {(1, "a"): [np.arange(2), np.float32(2), torch.eye(2).t(), {None}, torch.Size([3])]}
    data = packed(value)
    assert repr(unpacked(data)) == repr(value)
    for length in range(len(data)):
        with pytest.raises(ValueError, match="plain value"):
            unpacked(data[:length])
