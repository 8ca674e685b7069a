"""A result or a plan, in words."""
