"""What the nodes of a parking fleet are made of."""
