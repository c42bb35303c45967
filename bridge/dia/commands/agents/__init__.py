"""The rows of the command table that start and stop agents."""
