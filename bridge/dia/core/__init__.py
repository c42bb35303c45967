"""The shared core. It only reads and writes files, and knows no host."""
