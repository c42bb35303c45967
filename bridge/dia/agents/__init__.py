"""The agents that dia has started, and how each becomes a session."""
