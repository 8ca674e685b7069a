"""Check a producer's certificate that no document which it withholds can be responsive.

    disclose crypten examples/separability.py

The producer (rank 0) holds the rows and the certificate, and the requester (rank 1) the labels of
the rows that it reviewed. Only the verdict is opened, to all. Here every party makes up the same
data, but only the copy of a tensor's `src` is used.

The check is sound for any 64-bit inputs, with fewer than 2^18 reviewed rows. With d features it
accepts a row within (d + 1) / 2^22 of the cone in each coordinate, as `disclose run` does. That
also shows the requester these very reviewed rows, settles disputes, names the test that failed,
and lets a row's weights add up to 2^16, not 2^7.
"""

import crypten
import numpy as np
import torch
from scipy.optimize import linprog, nnls

LIMIT = 2**16  # of a feature; also the constant that ends each row
ONE = 2**38  # a weight of 1. All is in integers, so nothing is rounded
HEAVIEST = 2**7 * ONE


def outside(values, low, high):
    """How many are out of range. A test of abs() would let -2^63 through."""
    return (values < low).sum() + (values > high).sum()


def is_proved(reviewed, labels, withheld, hyperplane, weights):
    """1 if the hyperplane separates the labels, and each withheld row is in their cone. Else 0."""
    width = len(hyperplane)
    steepest, tolerance = (2**46 - 1) // width, width * LIMIT
    # Within these bounds no product wraps. Beyond them the verdict is 0, or the run stops.
    faults = outside(crypten.cat([reviewed, withheld]), -LIMIT, LIMIT - 1) + outside(labels, 0, 1)
    faults += outside(hyperplane, -steepest, steepest)
    faults += outside(weights, 0, HEAVIEST) + outside(weights.sum(1), 0, HEAVIEST)

    rays = reviewed.pad((0, 1), value=LIMIT) * (1 - 2 * labels).unsqueeze(1)
    faults += (rays.matmul(hyperplane) >= 0).sum()
    residuals = weights.matmul(rays) - withheld.pad((0, 1), value=LIMIT) * ONE
    return faults + outside(residuals, -tolerance, tolerance) == 0


def certify(rows, labels):
    """The producer's work, in the clear, on distinct rows: which to show, and the certificate."""
    rays = np.c_[rows / LIMIT, np.ones(len(rows))] * (1 - 2 * labels)[:, None]
    normal = linprog(np.zeros(rays.shape[1]), rays, -np.ones(len(rays)), bounds=(None, None)).x
    hyperplane = normal / abs(normal).max() * (2**45 // len(normal))
    is_extreme = [nnls(np.delete(rays, i, 0).T, ray)[1] > 1e-12 for i, ray in enumerate(rays)]
    shown = (labels == 1) | is_extreme
    weights = np.array([nnls(rays[shown].T, ray)[0] for ray in rays[~shown]])
    return shown, hyperplane.round(), (weights * ONE).round()


def secret(integers, src):
    return crypten.cryptensor(torch.tensor(integers).long(), src=src, precision=0)


if __name__ == "__main__":
    crypten.init()
    rows = np.random.default_rng(0).integers(-LIMIT, LIMIT, (100, 2))
    labels = (rows.sum(1) > LIMIT).astype(int)
    shown, hyperplane, weights = certify(rows, labels)
    hiding = rows[~shown]
    hiding[0] = LIMIT - 1  # a responsive row, slipped in among the withheld ones

    reviewed = secret(rows[shown], src=0), secret(labels[shown], src=1)
    certificate = secret(hyperplane, src=0), secret(weights, src=0)
    for name, withheld in ("An honest", rows[~shown]), ("A cheating", hiding):
        verdict = is_proved(*reviewed, secret(withheld, src=0), *certificate).get_plain_text()
        crypten.print(f"{name} producer withholds {len(withheld)} rows. Proved: {bool(verdict)}")
