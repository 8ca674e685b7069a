"""What the roles say to each other, and what they keep of it."""
