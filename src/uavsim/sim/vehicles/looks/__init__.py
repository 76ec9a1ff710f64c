"""How the built-in vehicles are drawn, in their own frames: x forward, y left, z up."""
