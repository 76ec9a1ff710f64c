"""A recorded lesson, judged and put on one page."""
