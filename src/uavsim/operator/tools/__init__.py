"""Commands that the console runs for its user, and the records of their runs."""
