"""What the fleets of one garage share: its bays, and the space that each has reserved."""
