"""`evaluate`: a saved model's scores on labelled rows."""
