"""Controllers: they are handed a state and return a velocity."""
