"""Where a parking robot is, from its wheels and from Detour, its lidar localiser."""
