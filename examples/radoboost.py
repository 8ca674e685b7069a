"""Rounds of RadoBoost (Nock, Patrini and Friedman), on rados that three owners pool.

    disclose crypten examples/radoboost.py

Ranks 0, 1 and 2 each hold 100 labelled rows of the breast-cancer table, in ten columns. The rest
are public: they set the columns' scales, and test the result. Each owner sums random subsets of its
edges, and the rados are the totals. Only the last θ is opened, to rank 0: no rado, weight or edge.
Here every party loads the whole table, but only the copy of a tensor's `src` is used.

Nothing checks an owner's sums, and θ is not differentially private. `disclose rados train` can add
noise, has an intercept, tempers the rados, and keeps 30 binary places for columns of any size. This
keeps 16, so it wants columns of a size near 1, and may pick either of two features that nearly tie.
"""

import crypten
import torch
from sklearn.datasets import load_breast_cancer

MAX_EDGE = 0.8


def boost_once(rados, weights):
    """The step for each feature, and the next weights. For rados in [-1, 1].

    The weights have a mean of 1. With a sum of 1, each would keep fewer digits.
    """
    edges = weights.matmul(rados) / len(rados)
    chosen = edges.abs().argmax()  # a secret 1 among zeros
    edge = edges.dot(chosen).hardtanh(-MAX_EDGE, MAX_EDGE)
    logs = crypten.stack([1 + edge, 1 - edge]).log()
    weights = weights * (1 - edge * rados.matmul(chosen))
    return chosen * (logs[0] - logs[1]) / 2, weights / weights.mean()


def radoboost(rados, rounds):
    """θ after so many rounds. It calls x positive if θ·x >= 0."""
    peaks = rados.abs().max(0)[0]
    peaks += peaks == 0  # an empty column stays empty
    scaled = rados / peaks
    weights, theta = rados.new(torch.ones(len(rados))), 0
    for _ in range(rounds):
        steps, weights = boost_once(scaled, weights)
        theta = steps + theta
    return theta / peaks


if __name__ == "__main__":
    crypten.init()
    torch.manual_seed(0)  # for the demonstration: a real owner keeps its masks to itself
    table, benign = map(torch.tensor, load_breast_cancer(return_X_y=True))
    *owners, public = torch.randperm(569).split([100, 100, 100, 269])
    table = ((table - table[public].mean(0)) / table[public].std(0))[:, -10:]
    edges = (table * (2 * benign - 1).unsqueeze(1)).float()

    sums = [(torch.rand(30, len(own)) < 0.5).float() @ edges[own] / len(own) for own in owners]
    rados = sum(crypten.cryptensor(own, src=i) for i, own in enumerate(sums))
    theta = radoboost(rados, rounds=3).get_plain_text(dst=0)
    if crypten.communicator.get().get_rank() == 0:
        right = edges[public] @ theta > 0
        print(f"θ uses the features {theta.nonzero().flatten().tolist()}.")
        print(f"It is right on {int(right.sum())} of {len(public)} public rows.")
