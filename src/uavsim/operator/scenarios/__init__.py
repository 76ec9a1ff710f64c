"""The scenarios that an operator lists, edits and loads."""
