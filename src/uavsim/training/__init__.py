"""Training and evaluating camera policies."""
