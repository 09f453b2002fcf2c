"""A run's folder, store and tables."""
