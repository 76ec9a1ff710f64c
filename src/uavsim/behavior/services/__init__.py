"""The built-in services. Each package registers its own when it is imported."""
