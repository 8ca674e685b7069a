"""Exact geometry in the clear: what must be disclosed, and the certificates for the rest."""
