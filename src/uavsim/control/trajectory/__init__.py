"""Trajectories: their geometry, their speeds, and whether they can be driven."""
