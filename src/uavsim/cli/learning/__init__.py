"""The commands that train, evaluate and store policies."""
