"""The secret tensor beside torch: the same lines on both, with their values and gradients."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional

# isort: split
import crypten
from crypten.config import cfg

from minimal_disclosure import Parties
from minimal_disclosure.shares import run_crypten
from mpc.bridge import computing_on
from mpc.engines.clear import ClearParty
from mpc.party import OutOfRange
from mpc.ring import KeyStream, fresh_key
from mpc.tensors.context import context
from mpc.tensors.fixed import Fixed
from mpc.tensors.spans import Span

UNIT = 2**-16
TWICE = torch.tensor([2, 0, 2])
MASK = torch.tensor([[True, False, True], [False, False, True]])
PLAIN = torch.tensor([[0.5, -1.25, 2.0], [0.3, 3.0, -0.7]], dtype=torch.double)
M, V, CUBE, IMAGE = (2, 3), (3,), (2, 3, 2), (1, 2, 5, 4)
TIES = [[1.0, 3.0, 3.0], [0.0, 0.0, -2.0]]
POSITIVE = [0.01, 0.3, 1.0, 3.9, 4.0, 700.0]
FAR = [-900.0, -30.0, -1.0, 0.0, 0.4, 12.0, 900.0]


def library(x):
    return torch if torch.is_tensor(x) else crypten


def call(name, x, *arguments, **options):
    """What is a function in torch is a method in CrypTen."""
    if torch.is_tensor(x):
        return getattr(functional, name)(x, *arguments, **options)
    return getattr(x, name)(*arguments, **options)


def layer(name, *arguments):
    def apply(x, *others):
        module = getattr(library(x).nn, name)(*arguments)
        return (module.double() if torch.is_tensor(x) else module.encrypt())(x, *others)

    return apply


def indexed(name, *arguments, **options):
    return lambda x: getattr(x, name)(
        *arguments, **options, **({} if torch.is_tensor(x) else {"one_hot": False})
    )


def bits(x):
    return (x > 0).double() if torch.is_tensor(x) else x > 0


def written_through_views(x):
    made = bits(x)
    row, column = made[0], made.t()[1]
    row *= 0.25
    column += x.data[:, 0]
    made[MASK] = 1.5
    made[1, :2] = made[1, 1:].clone()
    return made, row, column


def written_in_place(x):
    y = x.detach().clone()
    y.data.mul_(3).sub_(0.5)
    y[0].zero_()
    y[:, 1].fill_(0.75)
    return y.unsqueeze_(0).transpose_(1, 2)


def detached_midway(x):
    middle = x * x
    middle.detach_()
    return middle * x + x.data * x


def normalised(x, weight, bias):
    mean, variance = torch.zeros(3).double(), torch.ones(3).double()
    if torch.is_tensor(x):
        run = lambda mode: functional.batch_norm(x, mean, variance, weight, bias, mode)  # noqa: E731
    else:
        mean, variance = x.new(mean), x.new(variance)
        run = lambda mode: x.batchnorm(weight, bias, mean, variance, mode)  # noqa: E731
    return run(True), run(False), mean, variance


def case(function, *inputs, within=1e-3):
    """An input is a shape or the values. The error is relative beyond 1."""
    return function, inputs, within


CASES = {
    "broadcast": case(lambda x, y, z: (x + y) * z - (y - x), M, V, (2, 1)),
    "0-d": case(lambda x, y: (x * y + x, x.sum(), x.mean(), x.max(), 1 - x, x.relu()), (), V),
    "empty": case(lambda x: (x[:0] * x[:0], x[:0].sum(), x[:0].relu(), x[:0].prod(0)), M),
    "empty rows": case(lambda x: (x[:0].max(1)[0], x[:0].t() @ x[:0], x[:0].exp()), M),
    "numbers": case(lambda x: (x * np.float32(0.3) + np.int64(2), x * True, 2.5 - x, 3 * x), M),
    "plain": case(lambda x: (x * PLAIN, x / PLAIN, x * MASK, x @ PLAIN.t(), x - PLAIN[0]), M),
    "plain first": case(lambda x: (PLAIN * x, PLAIN - x, PLAIN / (x + 3), PLAIN + x), M),
    "plain compared": case(lambda x: (PLAIN < x, PLAIN >= x), M),  # noqa: SIM300
    "long constant": case(lambda x: x + 16777217.25 - 16777217, V),
    "repeated index": case(lambda x: (x[:, TWICE], x[[0, 0], [1, 1]], x.take(TWICE)), M),
    "mask": case(lambda x: (x[MASK], x[MASK[:, 0]], x[None, ..., ::2]), M),
    "gather": case(lambda x: (x.gather(-1, TWICE[None]), x.index_select(-1, TWICE)), M),
    "index_add": case(lambda x, y: x.index_add(-1, TWICE, y), M, M),
    "index_fill": case(lambda x: x.index_fill(-1, TWICE, 0.3), M),
    "scatter": case(lambda x, y: x.scatter(-1, TWICE[None, :2], y), M, (1, 2)),
    "scatter_add": case(lambda x, y: x.scatter_add(-1, TWICE[None], y), M, (1, 3)),
    "shapes": case(lambda x: (x.permute(2, 0, 1), x.flip((0, -1)), x.roll((1, 2), (0, -2))), CUBE),
    "pieces": case(lambda x: (*x.split(2, -1), *x.chunk(2, 1), *x.unbind(-1)), M),
    "copies": case(lambda x: (x.repeat(2, 1, 2), x[:1].expand_as(x), x.unfold(1, 2, 1)), M),
    "views": case(lambda x: (x.T.contiguous().view_as(x), x.narrow(-1, -2, 2), x.trace()), M),
    "pad": case(lambda x: call("pad", x, (2, -1, -1, 1), "constant", 0.3), M),
    "sums": case(lambda x: (x.sum((0, -1)), x.mean(dim=(-1, 1), keepdim=True), x.cumsum(-2)), CUBE),
    "spread": case(lambda x: (x.var(), x.var(dim=(0, 2), unbiased=False), x.std(-2)), CUBE),
    "prod": case(lambda x: (x.prod(-1), x.prod(0, keepdim=True)), M),
    "norms": case(lambda x: (x.norm(), x.norm(1, -1), x.norm(math.inf, 0), x.norm(3)), M),
    "matmul": case(lambda x, y, z: (y @ x, x.transpose(1, 2) @ y, z @ x, y @ y), CUBE, V, M),
    "dot": case(lambda x, y: (x.dot(y), x.ger(y)), V, V),
    "powers": case(lambda x: (x**5, x**0, x.pow(2.0), x.square()), V),
    "used twice": case(lambda x: (y := x * x) * y + y.t().t() + library(x).cat([y, y])[1:3], M),
    "detached": case(detached_midway, V),
    "deep": case(lambda x: sum([x] * 1100), (), within=0.02),
    "kinks": case(lambda x: (x.abs(), x.relu(), x.clamp(0, 1), x.clamp(max=0)), TIES, within=0),
    "hardtanh": case(lambda x: (call("hardtanh", x, -0.5, 1.0), call("relu6", x * 5)), M),
    "comparisons": case(lambda x: (x == 3, x != 0, x <= 0, x >= 3, x[0] > x[1]), TIES, within=0),
    "bits": case(lambda x: (bits(x).mean(), bits(x) / 3, bits(x).exp(), bits(x).var(1)), M),
    "bits joined": case(lambda x: library(x).stack([bits(x), library(x).cat([x[:1], x[1:]])]), M),
    "bits and fractions": case(lambda x: library(x).cat([bits(x), x], -1), M),
    "where": case(lambda x, y: (x.where(x > y, y), library(x).where(MASK, bits(x), y)), M, V),
    "written views": case(written_through_views, M),
    "written in place": case(written_in_place, M),
    "max": case(indexed("max", -1), CUBE),
    "min kept": case(indexed("min", dim=0, keepdim=True), CUBE),
    "max of all": case(lambda x, y: (x.max(), x.min(), x.max(y), x.min(y)), M, V),
    "argmax": case(indexed("argmax"), CUBE),
    "argmin": case(indexed("argmin", 1, True), CUBE),
    "max_pool2d": case(
        lambda x: call("max_pool2d", x, (3, 2), stride=(2, 3), padding=(1, 0), ceil_mode=True),
        IMAGE,
    ),
    "max_pool2d padded": case(lambda x: call("max_pool2d", x[None], 2, padding=1, stride=1), M),
    "avg_pool2d": case(lambda x: call("avg_pool2d", x, (2, 3), (2, 2), (0, 1), True), IMAGE),
    "adaptive mean": case(layer("AdaptiveAvgPool2d", (3, 3)), IMAGE),
    "adaptive max": case(layer("AdaptiveMaxPool2d", (2, 3)), (1, 1, 5, 4)),
    "global pooling": case(
        lambda x: (
            x.mean((2, 3), True)
            if torch.is_tensor(x)
            else crypten.nn.GlobalAveragePool().encrypt()(x)
        ),
        IMAGE,
    ),
    "conv1d": case(
        lambda x, k: call("conv1d", x, k, stride=3, padding=1, groups=2), (2, 4, 6), (6, 2, 3)
    ),
    "conv2d": case(
        lambda x, k: call("conv2d", x, k, stride=(2, 1), padding=(0, 1), dilation=(1, 2)),
        (2, 2, 5, 4),
        (3, 2, 2, 3),
    ),
    "plain kernel": case(lambda x: call("conv1d", x, PLAIN[:, None], groups=2), (1, 2, 4)),
    "batch norm": case(normalised, CUBE, V, V),
    "dropout": case(lambda x: [call("dropout", x, *a) for a in ([0.0], [1.0], [1.0, False])], M),
    "quotients": case(lambda x, y: (x / y, 2 / y, y**-1), V, [-0.05, 3.0, 5000.0], within=2e-3),
    "exp": case(lambda x: x.exp(), [-900.0, -5.0, 0.0, 1.0, 8.0], within=1e-3),
    "log": case(lambda x: x.log(), POSITIVE),
    "roots": case(
        lambda x: (x.sqrt(), x.rsqrt() if torch.is_tensor(x) else x.inv_sqrt()), POSITIVE
    ),
    "sigmoid": case(lambda x: (x.sigmoid(), x.tanh()), FAR),
    "erf": case(lambda x: x.erf(), FAR),
    "trigonometry": case(lambda x: (x.sin(), x.cos()), FAR),
    "softmax": case(lambda x: (x.softmax(-1), (x * 40).log_softmax(dim=0) / 40), M),
    "cosine": case(lambda x, y: call("cosine_similarity", x, y, -1), M, M),
    "mean losses": case(lambda x, y: (layer("MSELoss")(x, y), layer("L1Loss")(x, y)), M, M),
    "logistic loss": case(layer("BCEWithLogitsLoss"), FAR, [1.0, 0, 0.25, 1, 0, 0, 0]),
    "probabilities": case(layer("BCELoss"), [2**-10, 0.5, 1 - 2**-10], [1.0, 0.25, 1.0]),
    "certainties": case(lambda x: layer("BCELoss")(bits(x), bits(x)), V),
    "cross entropy": case(layer("CrossEntropyLoss"), [[90.0, -9, 0], [1, 2, 3]], PLAIN.abs()),
    "batch of one": case(layer("CrossEntropyLoss"), (1, 3), [[0.0, 1.0, 0.0]]),
    "pixels": case(lambda x, y: layer("CrossEntropyLoss")(x, y.abs()), CUBE, CUBE),
}


def outcome(name, secret):
    """The case's results, and then the gradients of a weighted sum of them."""
    function, inputs, _ = CASES[name]
    generator = torch.Generator().manual_seed(0)

    def drawn(size):
        return torch.randint(-1024, 1024, size, generator=generator).double() / 512

    values = [drawn(i) if isinstance(i, tuple) else torch.as_tensor(i).double() for i in inputs]
    leaves = [((value / UNIT).round() * UNIT).requires_grad_() for value in values]
    leaves = [crypten.cryptensor(leaf) for leaf in leaves] if secret else leaves
    results = function(*leaves)
    results = list(results) if isinstance(results, list | tuple) else [results]
    weighted = [(result * drawn(result.size())).sum() for result in results]
    if (total := sum(weighted)).requires_grad:
        total.backward()
    results += [leaf.grad for leaf in leaves if leaf.grad is not None]
    return [opened(result) if secret else result.detach().double() for result in results]


def opened(secret):
    return secret.reveal().double() / secret.encoder.scale


def differences(name, found):
    expected, within = outcome(name, False), CASES[name][2]
    if [each.size() for each in found] != [each.size() for each in expected]:
        return [(name, found, expected)]
    pairs = zip(found, expected, strict=True)
    return [(name, a, b) for a, b in pairs if ((a - b).abs() > within * b.abs().clamp(1)).any()]


def errors_near_the_limit():
    """In units of the last place. Stock CrypTen would get about a quarter of these wildly wrong."""
    left = torch.arange(-100, 100).double() / 128 + 32767
    right = torch.tensor([32767.5 + UNIT, -32767.5 - UNIT]).double()[:, None]
    x, y, large = map(crypten.cryptensor, (left, right, left * 30000))
    pairs = [
        (x * y, left * right),
        (y @ x[None], left * right),
        (large * -0.375, left * -11250),
        (large * 1e-15, left * 0),
        (large * 65536 / 4096, left * 480000),
    ]
    return max(((opened(found) - exact).abs().max() / UNIT).item() for found, exact in pairs)


def draws(count):
    torch.manual_seed(0)
    first = crypten.rand(count)
    torch.manual_seed(0)
    return opened(first), opened(crypten.rand(count))


def check_draws(first, second):
    assert 0 <= first.min() < 0.1
    assert 0.9 < first.max() < 1
    assert abs(first.mean() - 0.5) < 6 / math.sqrt(12 * len(first))
    assert (first != second).double().mean() > 0.9


def everything():
    return {name: outcome(name, True) for name in CASES}, errors_near_the_limit(), draws(300)


@pytest.fixture
def clear(monkeypatch):
    """A span that is too narrow would skip a check on shares, so each is held to the values."""

    def span(fixed):
        found, claimed = Span.of(fixed.addends[0].numpy()), fixed._storage.span
        assert not fixed.size().numel() or found | claimed == claimed
        return claimed

    monkeypatch.setattr(Fixed, "span", property(span))
    party = ClearParty(SimpleNamespace(rank=0, count=1))
    party.dither = KeyStream(bytes(len(fresh_key())))
    with computing_on(party):
        yield


def secret(values, **options):
    return crypten.cryptensor(torch.as_tensor(values, dtype=torch.double), **options)


@pytest.mark.parametrize("name", CASES)
def test_a_case_in_the_clear(clear, name):
    assert not differences(name, outcome(name, True))


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "engine",
    [
        pytest.param(Parties(security="passive"), id="passive"),
        pytest.param(Parties(security="active"), id="active", marks=pytest.mark.slow),
        pytest.param(Parties(2), id="two", marks=pytest.mark.long),
    ],
)
@pytest.mark.long_for("passive")
def test_the_cases_on_shares(engine):
    outcomes, error, drawn = run_crypten(everything, engine=engine).values[0]
    assert not [each for name in CASES for each in differences(name, outcomes[name])]
    assert error <= 1
    check_draws(*drawn)


APPROXIMATIONS = [
    # The method, its range, and its largest error, which is relative beyond 1.
    ("exp", torch.exp, -1e4, 10, 1e-3),
    ("exp", torch.exp, 10, 20.7, 7e-3),
    ("log", torch.log, UNIT, 1.7e10, 8e-4),
    ("reciprocal", torch.reciprocal, UNIT, 1.7e10, 3e-4),
    ("sqrt", torch.sqrt, UNIT, 1.7e10, 1e-4),
    ("inv_sqrt", torch.rsqrt, UNIT, 1.7e10, 1e-4),
    ("sigmoid", torch.sigmoid, -1e13, 1e13, 1e-4),
    ("tanh", torch.tanh, -1e13, 1e13, 2e-4),
    ("erf", torch.erf, -1e13, 1e13, 6e-4),
    ("sin", torch.sin, -1e5, 1e5, 1e-3),
    ("cos", torch.cos, -1e5, 1e5, 1e-3),
]


def largest_error(name, exact, low, high, count=4000):
    sizes = torch.logspace(math.log10(UNIT), math.log10(max(-low, high)), count, dtype=torch.double)
    x = torch.cat([sizes, -sizes, torch.linspace(-21, 21, count + 1)]).clamp(low, high)
    x = (x / UNIT).round() * UNIT
    return ((opened(getattr(secret(x), name)()) - exact(x)).abs() / exact(x).abs().clamp(1)).max()


@pytest.mark.parametrize("row", APPROXIMATIONS, ids=lambda row: row[0])
def test_an_approximation_holds_throughout_its_range(clear, row):
    assert largest_error(*row[:-1]) <= row[-1]


@pytest.mark.parametrize(("places", "within"), [(12, 2e-2), (18, 1e-3), (22, 1e-3)])
@pytest.mark.parametrize("name", ["exp", "log", "reciprocal", "sqrt", "sigmoid", "sin"])
def test_other_precisions(clear, name, places, within):
    x = torch.tensor(
        [2.0 ** -min(places, 17 if name == "reciprocal" else 30), 0.25, 1, 5.5]
    ).double()
    found = [getattr(secret(x, precision=places), name)()]
    with cfg.temp_override({"encoder.precision_bits": places}):
        found.append(getattr(secret(x), name)())
    for each in found:
        assert torch.allclose(opened(each), getattr(x, name)(), within, within)


@pytest.mark.parametrize(
    "setting",
    [
        {"functions.reciprocal_initial": 0.001},
        {"functions.reciprocal_all_pos": True},
        {"functions.reciprocal_method": "log"},
        {"functions.sigmoid_tanh_method": "chebyshev"},
        {"functions.exp_iterations": 10},
        {"functions.max_method": "accelerated_cascade"},
    ],
    ids=str,
)
def test_a_setting_spoils_nothing(clear, setting):
    def program(x):
        return (x.max() / x).tanh() + x.sigmoid()

    with cfg.temp_override(setting):
        assert torch.allclose(opened(program(secret(PLAIN))), program(PLAIN), atol=0.01)


@pytest.mark.parametrize(
    "overflow",
    [
        lambda: secret(2.0**46) + 0,
        lambda: secret(math.nan) + 0,
        lambda: secret(2.0**45) + 2.0**45,
        lambda: secret([2.0**45] * 2).sum(),
        lambda: secret([2.0**45] * 2).cumsum(0),
        lambda: secret(2.0**15).square(),
        lambda: secret([2.0**14] * 4) @ secret([2.0**14] * 4),
        lambda: secret([[[2.0**14] * 4]]).conv1d(secret([[[2.0**14] * 4]])),
        lambda: secret(2.0**40) * 64,
        lambda: secret(2.0**31) * 0.3,
        lambda: secret(2.0**40) / 0.001,
        lambda: secret(2.0**20) / secret(2.0**-12),
        lambda: secret(1) / secret(0),
        lambda: secret(1) / secret(2.0**35),
        lambda: secret(2.0**44).sqrt(),
        lambda: secret(-1).log(),
        lambda: secret(21).exp(),
        lambda: secret(2.0**50, precision=0).add_(0.5),
        lambda: secret([2.0**50, 1], precision=0)[1:].add_(0.5),
    ],
)
def test_a_run_in_the_clear_finds_an_overflow(clear, overflow):
    with pytest.raises(OutOfRange):
        overflow()


def test_lists_and_arrays_are_operands_with_gradients(clear):
    x = secret([1, 2], requires_grad=True)
    total = np.array([2.0, 3.0]) * (x + [1, 1]) * [0.5, 1] @ np.array([1.0, 2.0])  # noqa: RUF005
    total.backward()
    assert (opened(total).item(), opened(x.grad).tolist()) == (20, [1, 6])


def test_gradients_share_no_memory_and_add_up(clear):
    x, y, given = secret([1], requires_grad=True), secret([2], requires_grad=True), secret([3])
    (x + y).backward(given)
    (x + y).backward(torch.ones(1))
    x.grad.mul_(2)
    assert [opened(each).item() for each in (x.grad, y.grad, given)] == [8, 4, 3]


def test_one_of_equal_maxima_gets_the_whole_gradient(clear):
    x = secret([[3, 1, 3]] * 100, requires_grad=True)
    x.max(1)[0].sum().backward()
    assert set(map(tuple, opened(x.grad).tolist())) == {(1, 0, 0), (0, 0, 1)}


def test_plain_factors_of_very_different_sizes_keep_their_digits(clear):
    sizes = torch.tensor([3, 5e4, 1e6, 4e9, 7e11]).double()
    assert torch.allclose(opened(secret(sizes) * (1 / sizes)), torch.ones(5).double(), atol=1e-4)
    assert torch.allclose(opened(secret(sizes) / sizes), torch.ones(5).double(), atol=1e-4)


def test_the_cosine_of_short_vectors(clear):
    x = secret([[0.003, 0.001], [0, 0]])
    assert opened(x.cosine_similarity(x)).tolist() == pytest.approx([1, 0], abs=1e-3)


def after_an_error(w):
    y = w * 3
    with pytest.raises(RuntimeError, match="scalar"):
        y.backward()
    return y


def past_a_frozen_step(w):
    h = w * 3
    return h + (h * 5).requires_grad_(False)


def with_an_index_that_changes(w):
    y = w[index := torch.tensor([0, 1])] * 3
    index[0] = 1
    return y


@pytest.mark.parametrize(
    "program",
    [after_an_error, past_a_frozen_step, with_an_index_that_changes, lambda w: 3 * w.cossin()[1]],
)
def test_a_gradient_arrives(clear, program):
    program(w := secret([0, 0], requires_grad=True)).sum().backward()
    assert opened(w.grad).tolist() == pytest.approx([3, 3], abs=0.01)


def twice(x):
    shared = x * x
    shared.sum().backward()
    shared.mean().backward()


def changed(x):
    total = (x * (factor := secret([1, 2]))).sum()
    factor += 1
    total.backward()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (twice, "been through"),
        (changed, "changed in place"),
        (lambda x: (x * 2).backward(secret([1])), "is for no tensor"),
        (lambda x: secret([1, 2]).copy_(x), "no gradient"),
        (lambda x: secret([1, 2]).add_(other=x), "no gradient"),
        (lambda x: secret([1, 2]).mul(other=x), "by position"),
        (lambda x: x.data.sum_(), "cannot put"),
        (lambda x: torch.ones(2).add_(x), "not supported"),
        (lambda x: x.dropout(1.5, training=False), "0 to 1"),
    ],
)
def test_what_would_go_wrong_in_silence_raises(clear, misuse, cause):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=cause):
        misuse(secret([1, 2], requires_grad=True))


def test_a_tiny_learning_rate_is_right_on_average(clear):
    weights = secret(torch.zeros(20_000), requires_grad=True)
    (weights * 3).sum().backward()
    crypten.optim.SGD([weights], lr=1e-6).step()
    assert opened(weights).mean() == pytest.approx(-3e-6, rel=0.07)


def test_the_gradient_of_a_long_mean_is_right_on_average(clear):
    x = secret(torch.zeros(100_000), requires_grad=True)
    x.mean().backward()
    assert opened(x.grad).sum() == pytest.approx(1, abs=0.01)


def test_the_gradient_of_batch_norm_for_a_large_batch(clear):
    x = torch.randn(40_000, 1, generator=torch.Generator().manual_seed(0)).double() * 4
    hidden = secret(x, requires_grad=True)
    for each in (x.requires_grad_(), hidden):
        layer("BatchNorm1d", 1)(each).relu().sum().backward()
    assert (opened(hidden.grad) - x.grad).abs().median() < 1e-4


def test_the_distributions(clear):
    check_draws(*draws(count := 20_000))
    normal = opened(crypten.randn(count + 1)).sort()[0]
    assert (torch.special.ndtr(normal) - torch.linspace(0, 1, count + 1)).abs().max() < 0.015
    assert abs(normal.var() - 1) < 0.04
    coins = opened(secret([0, 0.3, 1]).expand(count, 3).bernoulli()).mean(0)
    assert coins.tolist() == [0, pytest.approx(0.3, abs=0.015), 1]
    chosen = opened(secret([UNIT, 0, 3 * UNIT]).expand(count, 3).weighted_sample(-1)[1])
    assert (chosen.sum(1) == 1).all()
    assert chosen.mean(0).tolist() == pytest.approx([0.25, 0, 0.75], abs=0.015)
    kept = opened(secret(torch.ones(count)).dropout(0.75))
    assert kept.unique().tolist() == [0, 4]
    assert abs(kept.mean() - 1) < 0.05


@pytest.mark.parametrize(
    "program",
    [
        lambda x, k: x + k,
        lambda x, k: x * k,
        lambda x, k: x / (k + 2),
        lambda x, k: x @ (PLAIN[0] * k),
        lambda x, k: x[k],
        lambda x, k: x.clone().fill_(k),
        lambda x, k: x.pad((1, 1), value=k),
        lambda x, k: x.roll(k),
        lambda x, k: x.max(k)[0],
        lambda x, k: x.new(k, requires_grad=True),
        lambda x, k: x.clone().set(PLAIN * k),
    ],
)
def test_a_plain_operand_enters_the_history(program):
    def history(k):
        with computing_on(ClearParty(SimpleNamespace(rank=0, count=1))):
            context()._run = [b"the same run"]
            return program(secret(PLAIN), k)._tensor.history

    assert history(0) == history(0) != history(1)
