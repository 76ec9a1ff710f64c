"""A user's own wheeled robot, built from what `uavsim.importers` read in its files."""
