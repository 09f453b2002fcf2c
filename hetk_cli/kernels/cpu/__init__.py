"""The compiled loops, and their vectors and threads."""
