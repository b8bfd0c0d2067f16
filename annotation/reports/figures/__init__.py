"""What a report finds, as numbers."""
