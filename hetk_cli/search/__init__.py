"""Grid, splits and tasks: a cross-validated search, and its winner."""
