"""Filming a recorded drive, with its instruments drawn on top."""
