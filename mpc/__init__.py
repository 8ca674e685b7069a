"""Computation on secret shares modulo 2^64. It knows nothing of documents.

Only the modules of `engines` that compute import torch. Clients use `sharing` and `budget`.
"""
