"""Tracks: each builds a world from its parameters and a seed."""
