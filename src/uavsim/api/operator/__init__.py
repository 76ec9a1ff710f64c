"""The operator API. Each module gives a `router(operator)`."""
