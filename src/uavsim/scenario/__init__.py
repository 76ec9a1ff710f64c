"""Scenario files, and the runtime that runs a scene by the schedule in either composition."""
