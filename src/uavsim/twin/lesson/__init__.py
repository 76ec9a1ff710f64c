"""Judging a driving lesson: its rules, the ground that it is driven on, and its mistakes."""
