"""The world in standard messages, for rviz2, Nav2 and other tools."""
