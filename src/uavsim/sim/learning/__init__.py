"""Observations and actions, as the environments, `rusim eval` and the autopilot share them."""
