"""Finding a route through a garage for a body that can drive, crab and spin."""
