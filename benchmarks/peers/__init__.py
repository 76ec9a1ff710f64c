"""Workloads for other simulators, built from our own scene."""
