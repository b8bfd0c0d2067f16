"""Calling an audio model: one behind an endpoint, or a Python function."""
