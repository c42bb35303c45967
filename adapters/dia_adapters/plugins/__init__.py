"""What hosts that load a JavaScript plugin share."""
