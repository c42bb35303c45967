"""dia as the host of an agent that speaks the Agent Client Protocol."""
