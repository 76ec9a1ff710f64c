"""Simulated misbehaviour. It acts only on what services hand each other inside the simulation."""
