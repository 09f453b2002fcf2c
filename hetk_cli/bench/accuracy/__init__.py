"""`bench accuracy`: `auto` beside the boosting libraries, on the same splits."""
