"""The papers, literally: short, exact and slow. The oracle of the differential tests.

It imports nothing of ours. A matter or a pooling on shares takes no figure from it, or a test that
compares the two would prove nothing. It serves the trusted engine, a single party's discovery, the
experiments and the tests.
"""
