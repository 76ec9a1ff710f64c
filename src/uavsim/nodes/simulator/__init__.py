"""The parts of `sim_runtime` that run the world and answer its services."""
