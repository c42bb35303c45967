"""How a command is described, parsed and run."""
