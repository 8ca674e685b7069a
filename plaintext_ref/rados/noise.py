"""Exact noise. It takes no seed, because a run with seeded noise is not private."""

import numpy as np

from plaintext_ref.rados import checks

Shape = int | tuple[int, ...]

_MAX_SCALE = 2.0**57  # OpenDP saturates at the ends of int64, which stay 64 deviations away
_BATCH = 1 << 16


def discrete_gaussian(scale: float, shape: Shape) -> np.ndarray:
    """Independent integers with P(k) proportional to exp(-k² / (2·scale²))."""
    checks.require_positive("the scale of the noise", scale)
    if scale > _MAX_SCALE:
        raise ValueError(f"noise of scale {scale:g} could overflow int64")
    # Not `opendp.prelude`, which takes seconds to import.
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    space = domains.vector_domain(domains.atom_domain(T="i64")), metrics.l2_distance(T="i64")
    add_noise = measurements.make_gaussian(*space, scale=float(scale))
    samples = np.zeros(shape, dtype=np.int64)
    for start in range(0, samples.size, _BATCH):
        batch = samples.reshape(-1)[start : start + _BATCH]
        batch[:] = add_noise(batch.tolist())
    return samples
