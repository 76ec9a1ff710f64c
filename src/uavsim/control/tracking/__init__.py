"""Following a trajectory, or spinning on the spot."""
