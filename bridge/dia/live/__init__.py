"""The delivery policy: what to say, when to wake and what to mark."""
