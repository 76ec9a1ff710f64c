"""The digital twin of an instrumented car: its protocol, motion and state machine."""
