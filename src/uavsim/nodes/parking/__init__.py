"""The nodes of a parking fleet."""
