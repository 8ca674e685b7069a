"""The producer, the requester and the court. They answer what Trent asks."""
