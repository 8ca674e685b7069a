"""Check that a requester's classifier is the maximum-margin one, and apply it.

    disclose crypten examples/svm_check.py

The producer (rank 0) holds the rows, the requester (rank 1) the classifier and its Lagrange
multipliers, and the court (rank 2) the labels of the first rows, which the requester has seen. The
verdict and which rows are produced are opened to all; a refused classifier produces none. Here
every party makes up the same data, but only the copy of a tensor's `src` is used.

The check is sound for any 64-bit inputs, with fewer than 2^18 labels. Its tolerance leaves room to
tilt the classifier by about √(tolerance / least score) radians: under 0.0002 with two features. It
may refuse a margin narrower than a feature's step. `disclose discover` has neither limit: it opens
the settled rows to the parties, who solve the SVM exactly. It also checks the producer's labels.
"""

import crypten
import numpy as np
import torch
from scipy.optimize import nnls
from sklearn.svm import SVC

LIMIT = 2**16  # of a feature; also the constant that ends each row
HEAVIEST = 2**45  # of the multipliers together. All is in integers, so nothing is rounded


def outside(values, low, high):
    """How many are out of range. A test of abs() would let -2^63 through."""
    return (values < low).sum() + (values > high).sum()


def check_and_apply(rows, labels, classifier, multipliers):
    """1 if the Karush-Kuhn-Tucker conditions hold, else 0; and 1 for each row that is produced."""
    width = len(classifier)
    steepest, tolerance = (2**46 - 1) // width, width * LIMIT
    # Within these bounds no product wraps. Beyond them the verdict is 0, or the run stops.
    faults = outside(rows, -LIMIT, LIMIT - 1) + outside(labels, 0, 1)
    faults += outside(classifier, -steepest, steepest)
    faults += outside(multipliers, 0, HEAVIEST) + outside(multipliers.sum(), 0, HEAVIEST)
    faults += classifier.abs().max() < steepest  # a smaller scale would stretch the tolerance

    rows = rows.pad((0, 1), value=LIMIT)
    edges = rows[: len(labels)] * (2 * labels - 1).unsqueeze(1)
    scores = edges.matmul(classifier)
    least = scores.min()
    faults += least <= 0  # it fits the labels
    faults += ((multipliers > 0) * (scores > least + tolerance)).sum()  # only the nearest rows push
    residuals = multipliers.matmul(edges) - classifier[:-1].pad((0, 1))  # and their pushes balance
    verdict = faults + outside(residuals, -tolerance, tolerance) == 0
    return verdict, verdict * (rows.matmul(classifier) >= 0)


def train(rows, labels):
    """The requester's work, in the clear. libsvm is too rough for more than finding the support."""
    x, y = rows / LIMIT, 2 * labels - 1
    support = SVC(kernel="linear", C=1e9, tol=1e-9).fit(x, y).support_
    first = support[0]
    normal = np.linalg.lstsq(x[support] - x[first], y[support] - y[first])[0]
    classifier = np.r_[normal, y[first] - x[first] @ normal]
    classifier *= (2**46 - 1) // len(classifier) / abs(classifier).max()
    edges, multipliers = np.c_[x, np.ones(len(x))] * y[:, None], np.zeros(len(x))
    multipliers[support] = nnls(edges[support].T, np.r_[classifier[:-1], 0] / LIMIT)[0]
    return classifier.round(), multipliers.round()


def secret(integers, src):
    return crypten.cryptensor(torch.tensor(integers).long(), src=src, precision=0)


if __name__ == "__main__":
    crypten.init()
    rows = np.random.default_rng(0).integers(-LIMIT, LIMIT, (500, 2))
    labels = (rows[:40].sum(1) > LIMIT // 2).astype(int)
    best, multipliers = train(rows[:40], labels)
    greedy = best + np.array([0, 0, 2**36])  # it still fits every label

    matter = secret(rows, src=0), secret(labels, src=2)
    for name, classifier in ("The SVM", best), ("A greedy classifier", greedy):
        claim = secret(classifier, src=1), secret(multipliers, src=1)
        verdict, produced = (each.get_plain_text() for each in check_and_apply(*matter, *claim))
        crypten.print(f"{name} is accepted: {bool(verdict)}. Rows produced: {int(produced.sum())}")
