"""Operators' sessions with a simulator or a real robot, and their logs and demos."""
