"""One organisation's role in a real matter: its keys, its restarts and its person at a desk."""
