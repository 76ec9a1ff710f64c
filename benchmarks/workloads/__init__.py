"""What uavsim does while it is measured. Each function runs in a worker."""
