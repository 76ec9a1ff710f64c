"""Recording sessions as logs and demos."""
