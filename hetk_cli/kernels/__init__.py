"""Arrays become kernel values."""
