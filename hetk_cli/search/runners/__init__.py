"""Where a search's tasks run."""
