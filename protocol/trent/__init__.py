"""Trent, the paper's trusted third party, and the committees that take that role."""
