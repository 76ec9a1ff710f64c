"""A vehicle's own planner: its path, the cars ahead, and the rules of a junction."""
