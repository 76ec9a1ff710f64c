"""A real KS0223: its three protocols, the link that speaks them, and an emulator."""
