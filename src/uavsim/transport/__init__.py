"""Thin clients for devices and services outside the process."""
