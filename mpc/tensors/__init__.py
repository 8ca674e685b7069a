"""Ordinary CrypTen programs on any `Party`.

`fixed.Fixed` is a secret tensor of fractions, and `tensor.SharedTensor` the `CrypTensor` that holds
one. Within `session.running_on(party)`, CrypTen makes no other kind. Its autograd, modules,
optimisers and approximations run as released, but for what `gradients` and `ranges` replace.
"""

import minimal_disclosure_startup  # noqa: F401
