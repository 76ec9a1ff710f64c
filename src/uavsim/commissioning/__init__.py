"""Bringing a real chassis into service: looking, turning one drive, and measuring."""
