"""The product's statistics: bounds on recall, sizes of batches, ranking weights and privacy.

`plaintext_ref` states the same things in the papers' terms. The two share no code, so that each
can check the other.
"""
