"""From a recipe and a table to a `Fitted`, and the checks by which it takes new rows."""
