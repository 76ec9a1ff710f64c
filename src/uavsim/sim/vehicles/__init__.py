"""Vehicle models: their parameters, dynamics and looks."""
