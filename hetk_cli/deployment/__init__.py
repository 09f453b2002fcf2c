"""Training the model to keep, and using it on files."""
