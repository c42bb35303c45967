"""The command table, and each command that an agent can run."""
