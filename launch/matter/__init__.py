"""What every role of a matter has: the matter file, its saved state, and the way to play it."""
