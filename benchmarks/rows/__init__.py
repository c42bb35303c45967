"""One module for each name on the command line. Its `measure(bench)` yields rows and tables."""
