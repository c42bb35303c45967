"""Commands that send, read and answer mail."""
