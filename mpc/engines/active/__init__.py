"""Three parties, any one of which may deviate, with no dealer.

A secret is x₀ + x₁ + x₂, and party i holds xᵢ and xᵢ₊₁. So every addend has two holders, of whom
one at least is honest. Within this package, a party's two addends are the first axis of an array.
"""
