"""A draft, until it opens: its forms, its items and its playback audio."""
