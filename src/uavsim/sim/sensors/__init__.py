"""Sensors other than the camera. Reading one changes nothing."""
