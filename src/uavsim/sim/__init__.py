"""The simulator: worlds, vehicles, tracks, sensors and the renderer. It reads no clock."""
