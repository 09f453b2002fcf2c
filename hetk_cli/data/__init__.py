"""A name or a file becomes a typed table."""
