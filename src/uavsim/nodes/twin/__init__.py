"""The node of the digital twin."""
