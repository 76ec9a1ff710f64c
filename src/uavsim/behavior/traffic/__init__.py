"""Cars that arrive at junctions, and what happened to them."""
