"""Converted models against torch: results, gradients and statistics, and what is refused."""

import copy
import io
import warnings
from types import SimpleNamespace

import pytest

# isort: split
import crypten
import onnx
import torch
from torch import nn
from torch.nn import functional

from mpc.bridge import computing_on
from mpc.engines.clear import ClearParty


@pytest.fixture(autouse=True)
def in_the_clear():
    torch.manual_seed(0)
    with computing_on(ClearParty(SimpleNamespace(rank=0, count=1))):
        yield


class Net(nn.Module):
    def __init__(self, work, **parts):
        super().__init__()
        self.work = work
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.work(self, *inputs)


def after_linear(work):
    return Net(lambda m, x: work(m.first(x)), first=nn.Linear(4, 4))


def tied():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    model[2].weight = model[0].weight
    return model


def with_buffer(work, **options):
    model = Net(work, first=nn.Linear(4, 4))
    model.register_buffer("shift", torch.rand(4) + 1, **options)
    return model


def normed(*layers):
    """With statistics that a wrong mode or a lost buffer would show."""
    model = nn.Sequential(*layers)
    for name, tensor in model.state_dict().items():
        if name.endswith(("running_mean", "running_var", "1.weight")):
            tensor.uniform_(0.5, 1.5)
    return model


ROW, LINE, IMAGE = (4,), (2, 7), (2, 5, 6)
MODELS = {
    "linear": (ROW, lambda: nn.Sequential(nn.Linear(4, 3), nn.ReLU(), nn.Linear(3, 2, bias=False))),
    "linear on lines": (LINE, lambda: nn.Linear(7, 3)),
    "conv1d": (LINE, lambda: nn.Conv1d(2, 4, 3, stride=2, padding=2, groups=2, bias=False)),
    "conv2d": (IMAGE, lambda: nn.Conv2d(2, 3, (2, 3), stride=(2, 1), padding=(0, 2))),
    "conv2d in groups": (IMAGE, lambda: nn.Conv2d(2, 4, 2, (1, 3), (1, 0), (2, 1), groups=2)),
    "conv2d same": (IMAGE, lambda: nn.Conv2d(2, 1, (2, 3), padding="same")),
    "conv2d reflect": (IMAGE, lambda: nn.Conv2d(2, 1, 3, padding=(1, 2), padding_mode="reflect")),
    "max pool": (IMAGE, lambda: nn.MaxPool2d((2, 3), (1, 2), (0, 1), (2, 1), ceil_mode=True)),
    "mean pool": (IMAGE, lambda: nn.AvgPool2d((3, 2), (2, 1), (1, 0))),
    "mean pool unpadded": (IMAGE, lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
    "pools of lines": (LINE, lambda: nn.Sequential(nn.MaxPool1d(2, 1), nn.AvgPool1d(3, 2, 1))),
    "adaptive max": (IMAGE, lambda: nn.AdaptiveMaxPool2d((5, 2))),
    "adaptive mean": (IMAGE, lambda: nn.AdaptiveAvgPool2d(1)),
    "padding": (IMAGE, lambda: nn.ConstantPad2d((1, 2, -1, 3), 0.5)),
    "batch norm": (ROW, lambda: normed(nn.Linear(4, 3), nn.BatchNorm1d(3, momentum=0.3))),
    "batch norm 2d": (IMAGE, lambda: normed(nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2, affine=False))),
    "layer norm": (LINE, lambda: nn.LayerNorm(7)),
    "flatten": (IMAGE, lambda: nn.Sequential(nn.Flatten(2), nn.Flatten(), nn.Linear(60, 2))),
    "view": (IMAGE, lambda: Net(lambda _, x: x.view(len(x), -1) + x.view(-1, 60) / x.size(0))),
    "softmax": (LINE, lambda: Net(lambda _, x: x.softmax(1) + functional.log_softmax(x, -1))),
    "activations": (ROW, lambda: nn.Sequential(nn.LeakyReLU(), nn.Hardtanh(0.1), nn.Sigmoid())),
    "residual": (ROW, lambda: after_linear(lambda x: x + x * x - (1 - x) * 0.3 + x.clamp(min=0))),
    "cat": (ROW, lambda: after_linear(lambda x: torch.cat([x, x[:, -3:-1], x[:, ::2]], -1))),
    "pieces": (ROW, lambda: after_linear(lambda x: x.split(2, 1)[1] * x.chunk(2, 1)[0] + x[-1, 1])),
    "reductions": (LINE, lambda: Net(lambda _, x: x.sum((0, 2)) + x.mean() + x.amax(2)[0] ** 2)),
    "where": (ROW, lambda: after_linear(lambda x: torch.where(x > 0, x, 2 * x) * (x < 1).float())),
    "variance": (LINE, lambda: Net(lambda _, x: x.var(2))),
    "detach": (ROW, lambda: after_linear(lambda x: x * x.detach())),
    "tied": (ROW, tied),
    "buffer": (ROW, lambda: with_buffer(lambda m, x: m.first(x) * m.shift, persistent=False)),
    "by mode": (ROW, lambda: Net(lambda m, x: x * 2 if m.training else -x)),
}  # fmt: skip


def assert_close(made, right):
    made = made.get_plain_text() if crypten.is_encrypted_tensor(made) else made
    torch.testing.assert_close(made, right, atol=0.01, rtol=0.01)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", MODELS)
def test_a_model_computes_and_learns_as_in_torch(name):
    size, make = MODELS[name]
    model = make()
    converted = crypten.nn.from_pytorch(model, torch.full((1, *size), torch.nan)).encrypt()
    for training in (False, True):
        x = torch.randn(5, *size, requires_grad=True)
        secret = crypten.cryptensor(x, requires_grad=True)
        made, right = converted.train(training)(secret), model.train(training)(x)
        assert_close(made, right)
        model.zero_grad()
        right.backward(slope := torch.randn_like(right))
        made.backward(crypten.cryptensor(slope))
        assert_close(secret.grad, x.grad)
    learnt = dict(converted.named_parameters())
    assert list(learnt) == [f"{name}.data" for name, _ in model.named_parameters()]
    for key, parameter in model.named_parameters():
        assert_close(learnt[f"{key}.data"].grad, parameter.grad)
        parameter.data -= parameter.grad / 8
    converted.update_parameters(1 / 8)
    state = converted.decrypt().to_pytorch().state_dict()
    for key, right in model.state_dict().items():
        if not key.endswith("num_batches_tracked"):
            assert_close(state[key], right)


@pytest.mark.parametrize("layer", [nn.Dropout, nn.Dropout2d])
@pytest.mark.parametrize("converted_in_training", [False, True])
def test_dropout_follows_the_mode(layer, converted_in_training):
    model, ones = layer(0.25).train(converted_in_training), torch.ones(20, 30, 2, 1)
    converted = crypten.nn.from_pytorch(model, ones).encrypt()
    assert_close(converted.eval()(crypten.cryptensor(ones)), ones)
    kept = converted.train()(crypten.cryptensor(ones)).get_plain_text() * 0.75
    assert_close(kept, kept.round())
    assert 0.65 < kept.mean() < 0.85
    assert torch.equal(kept[:, :, 0].round(), kept[:, :, 1].round()) == (layer is nn.Dropout2d)


def test_what_is_frozen_stays_so_and_the_original_is_left_alone():
    model = normed(nn.Linear(4, 3).requires_grad_(False), nn.BatchNorm1d(3).eval())
    before = copy.deepcopy(model.state_dict())
    converted = crypten.nn.from_pytorch(model, torch.empty(1, 4)).encrypt().train()
    converted(crypten.cryptensor(torch.randn(5, 4))).sum().backward()
    converted.update_parameters(0.5)
    after = converted.decrypt().to_pytorch().state_dict()
    changed = [key for key in before if not torch.allclose(before[key], after[key], atol=1e-4)]
    assert changed == ["1.weight", "1.bias"]
    torch.testing.assert_close(model.state_dict(), before)


def test_several_inputs_and_results_secret_or_plain():
    model = Net(lambda m, x, y: (m.first(x) - y, y), first=nn.Linear(4, 4))
    x, y = torch.randn(2, 3, 4)
    converted = crypten.nn.from_pytorch(model, (x, y))
    assert_close(converted(x, y), model(x, y))
    assert_close(converted.encrypt()(*map(crypten.cryptensor, (x, y)))[0], model(x, y)[0])
    with pytest.raises(TypeError, match="takes 2 inputs, not 1"):
        converted(crypten.cryptensor(x))


def test_the_steps_depend_on_no_weight_and_no_dummy():
    model, traces = normed(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 4)), []
    for value in (None, 0, torch.nan):
        for tensor in model.state_dict().values():
            if value is not None and tensor.is_floating_point():
                tensor.fill_(value)
        dummy = torch.rand(2, 4)
        generator = torch.get_rng_state()
        converted = crypten.nn.from_pytorch(model, dummy)
        assert torch.equal(generator, torch.get_rng_state())
        traces.append(repr((list(converted.state_dict()), converted._traces)))
    assert len(set(traces)) == 1


def through_a_view(x):
    x.view(-1).mul_(2)
    return x + 1


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.clone())
    backward = staticmethod(lambda _, slope: -slope)


REFUSED = {
    "Elu": lambda: nn.ELU(),
    "__bool__": lambda: after_linear(lambda x: x if x.sum() > 0 else -x),
    "item": lambda: with_buffer(lambda m, x: x * m.shift[0].item()),
    r"\(data\)": lambda: after_linear(lambda x: x * x.data),
    "no_grad": lambda: after_linear(torch.no_grad()(torch.relu)),
    "changes its own shift": lambda: with_buffer(lambda m, x: x + m.shift.add_(1)),
    "computes something else": lambda: after_linear(through_a_view),
    "Reversed": lambda: after_linear(Reversed.apply),
    "must return a tensor": lambda: after_linear(lambda x: {"x": x}),
    "cast to an integer": lambda: after_linear(lambda x: x.long().float()),
    "first result of the operator MaxPool": lambda: nn.MaxPool1d(2, return_indices=True),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_be_wrong_is_refused_by_name(cause):
    x = torch.rand(2, 4)
    with pytest.raises(NotImplementedError, match=cause):
        crypten.nn.from_pytorch(REFUSED[cause](), x).encrypt()(crypten.cryptensor(x))


def test_an_embedding_takes_plain_indices():
    model, words = nn.Embedding(5, 3, padding_idx=1), torch.tensor([[1, 2], [4, 1]])
    converted = crypten.nn.from_pytorch(model, words).encrypt()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of plain inputs
        assert_close(converted.eval()(words), model(words))
        with pytest.raises(NotImplementedError, match="padding_idx"):
            converted.train()(words)
    with pytest.raises(NotImplementedError, match="a secret cannot be an index"):
        converted.eval()(crypten.cryptensor(words))


def exported(model, x, opset=17, **options):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model, x, file := io.BytesIO(), dynamo=False, opset_version=opset, **options
        )
    return file


@pytest.mark.parametrize("opset", [9, 13, 18])
def test_a_file_of_onnx(opset, tmp_path):
    layers = nn.Conv2d(2, 2, 2, padding=(1, 0)), nn.ReLU6(), nn.BatchNorm2d(2), nn.Dropout()
    model = normed(*layers, nn.AvgPool2d((1, 2)), nn.Flatten(), nn.Linear(24, 2)).eval()
    file = exported(model, x := torch.randn(3, *IMAGE), opset)
    (path := tmp_path / "model.onnx").write_bytes(file.getvalue())
    for given in (file, file.getvalue(), path):
        assert_close(crypten.nn.from_onnx(given).encrypt()(crypten.cryptensor(x)), model(x))


def test_a_file_that_was_exported_for_training():
    model, x = normed(nn.Linear(4, 3), nn.BatchNorm1d(3)), torch.randn(5, 4)
    file = exported(model, x, training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False)
    stored = onnx.load_from_string(file.getvalue()).graph.initializer
    state = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    model.load_state_dict(state, strict=False)
    converted = crypten.nn.from_onnx(file).encrypt()
    assert [name for name, _ in converted.named_buffers()] == [
        "1.running_mean.data",
        "1.running_var.data",
    ]
    for training in (True, False):
        assert_close(converted.train(training)(crypten.cryptensor(x)), model.train(training)(x))


def test_a_bad_file_of_onnx_is_refused(tmp_path, monkeypatch):
    good = exported(nn.Linear(4, 3), torch.rand(1, 4)).getvalue()
    for data in (b"", b"x,y\n1,2\n", good[:-20]):
        with pytest.raises(ValueError, match="not an ONNX model"):
            crypten.nn.from_onnx(data)
    outside, odd = onnx.load_from_string(good), onnx.load_from_string(good)
    monkeypatch.chdir(tmp_path)
    onnx.save(outside, "model.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(ValueError, match="external"):
        crypten.nn.from_onnx("model.onnx")
    odd.opset_import[0].version = 6
    odd.graph.node[0].attribute.append(onnx.helper.make_attribute("broadcast", 1))
    with pytest.raises(NotImplementedError, match=r"form of Gemm.*broadcast"):
        crypten.nn.from_onnx(odd.SerializeToString())
    with pytest.raises(NotImplementedError, match="Softmax of opset 11"):
        crypten.nn.from_onnx(exported(nn.Softmax(1), torch.rand(1, 4), 11))
