"""Traffic on an imported road network, which SUMO drives."""
