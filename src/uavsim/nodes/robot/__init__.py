"""The node of a real KS0223."""
