"""The commands of the digital twin."""
