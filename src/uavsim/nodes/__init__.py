"""The ROS 2 front end: thin nodes around the subsystems."""
