"""The name under which the platform's existing scripts import its client."""
