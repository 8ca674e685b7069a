"""The papers, literally: short, exact and slow. The oracle of the differential tests.

It imports nothing of ours. The product never takes a figure from it, or a test that compares the
two would prove nothing: only the trusted engine, the experiments and the tests import it.
"""
