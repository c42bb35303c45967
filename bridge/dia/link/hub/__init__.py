"""The hub: a nats-server that dia configures. It knows machines and subjects, and reads no mail."""
