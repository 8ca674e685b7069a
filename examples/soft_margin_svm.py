"""Train a soft-margin SVM on the rows of three owners, with CrypTen's autograd, nn and optim.

    disclose crypten examples/soft_margin_svm.py

Ranks 0, 1 and 2 each hold 100 labelled rows of the breast-cancer table, in ten columns. The rest
are public: they set the columns' scales, and test the result. Only the last model is opened, to
rank 0. Here every party loads the whole table, but only the copy of a tensor's `src` is used.

Nothing checks an owner's rows, so an owner can spoil the model, or shape it to show more of the
others' rows. Even an honest model tells something of them: `disclose rados train --epsilon` adds
noise for that. A fixed number of steps comes near the optimum, and proves nothing about it.
"""

import crypten
import torch
from sklearn.datasets import load_breast_cancer

RATE = 0.6


def train(rows, signs, penalty=0.1, steps=20):
    """The w and b that minimise penalty·‖w‖²/2 + the mean hinge loss, for standardised rows.

    Each sign is 1 or -1. In scikit-learn's terms, C is 1 / (penalty · the number of rows).
    """
    model = crypten.nn.Linear(rows.size(1), 1)
    for parameter in model.parameters():
        torch.nn.init.zeros_(parameter)
    model.encrypt()
    optimiser = crypten.optim.SGD(model.parameters(), lr=RATE)
    for step in range(steps):
        hinge = (1 - signs * model(rows).flatten()).relu().mean()
        loss = hinge + model.weight.square().sum() * (penalty / 2)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)  # or it would never settle
        optimiser.step()
    return model.weight.flatten(), model.bias


if __name__ == "__main__":
    crypten.init()
    torch.manual_seed(0)
    table, benign = map(torch.tensor, load_breast_cancer(return_X_y=True))
    *owners, public = torch.randperm(569).split([100, 100, 100, 269])
    table = ((table - table[public].mean(0)) / table[public].std(0))[:, -10:].float()
    signs = 2.0 * benign - 1

    def pooled(values):
        return crypten.cat([crypten.cryptensor(values[own], src=i) for i, own in enumerate(owners)])

    w, b = (part.get_plain_text(dst=0) for part in train(pooled(table), pooled(signs)))
    if crypten.communicator.get().get_rank() == 0:
        right = (table[public] @ w + b).sign() == signs[public]
        print(f"The model is right on {int(right.sum())} of {len(public)} public rows.")
