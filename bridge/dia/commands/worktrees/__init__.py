"""`dia wt …`."""
