"""The JSON types of the runtime API, and their conversion to and from core types."""

CONTRACT_VERSION = "1.0.0"
