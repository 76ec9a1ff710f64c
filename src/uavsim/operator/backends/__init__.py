"""What a session can be connected to: our runtime, a remote one, or a real robot."""
