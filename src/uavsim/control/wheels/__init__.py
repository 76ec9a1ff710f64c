"""From a body's motion to the targets of its steered wheels."""
