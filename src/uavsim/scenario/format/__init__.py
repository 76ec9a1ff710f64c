"""Scenario files: their schema, their includes, and their translation to a scene."""
