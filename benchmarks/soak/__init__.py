"""An hour of every kind of work against one server, watched for leaks."""
