"""The V2X page."""
