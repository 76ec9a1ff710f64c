"""Running one scenario over seeds and a grid of settings."""
