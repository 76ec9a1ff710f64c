"""Replaying a session's log."""
