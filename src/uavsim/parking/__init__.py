"""The parking fleet as a subsystem: its scenario section, its participant and its results."""
