"""Several machines: the uplink, which moves a store's files through a hub, and the hub itself."""
