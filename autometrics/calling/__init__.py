"""Calling someone's model, by HTTP, function or command: retries, pacing and resuming."""
