"""Preprocessing from oblivious transfer. It is private even if all but one party collude."""
