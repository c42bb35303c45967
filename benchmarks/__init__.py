"""Times dia beside hcom. Run `make bench`, or `python -m benchmarks --help`."""
