"""Starting and stopping agents, and the catalogue of those that can be started."""
