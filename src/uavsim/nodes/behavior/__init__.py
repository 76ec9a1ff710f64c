"""The node that runs behavior services."""
