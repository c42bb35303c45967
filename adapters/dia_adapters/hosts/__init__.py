"""One folder a host."""
