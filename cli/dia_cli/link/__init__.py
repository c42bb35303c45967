"""`dia link` and `dia hub`."""
