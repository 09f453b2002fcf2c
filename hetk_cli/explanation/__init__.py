"""`explain`: which columns a saved model needs, and why it predicts as it does."""
