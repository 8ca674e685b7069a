"""The one runner. It knows how roles meet, and nothing of what they say to each other.

What a role does is a `RolePart`: a function of its `Seat`. A `Rehearsal` plays every part on this
machine, and a `Host` plays one of them for an organisation. A `Flow` supplies the parts of a
computation on shares.
"""
