"""The line protocol that plugins speak to their bridge."""
