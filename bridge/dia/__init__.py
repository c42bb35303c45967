"""Mail, file claims and tasks between coding-agent sessions."""

__version__ = "0.1.0"
