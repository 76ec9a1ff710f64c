"""The camera: a z-buffered pinhole rasteriser on the CPU."""
