"""The commands that set hosts, kits and personas up."""
