"""Real hosts, woken by dia, by hcom, and by a bare event."""
