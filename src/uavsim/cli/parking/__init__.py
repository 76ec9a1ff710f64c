"""The commands of a parking robot's chassis and localiser."""
