"""Moving bodies through a world: collisions, neighbours and sensor latency."""
