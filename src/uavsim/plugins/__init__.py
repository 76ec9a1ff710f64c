"""Plugin archives, their registry, and loading what is installed."""
