"""What an adapter needs installed, and the script through which it reaches dia."""
