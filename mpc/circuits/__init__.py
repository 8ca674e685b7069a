"""Comparisons, selection and real numbers, built from any engine's primitives."""
