"""Simulate and operate small fleets of vehicles."""

__version__ = "0.1.0"
