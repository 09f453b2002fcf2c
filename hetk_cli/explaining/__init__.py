"""What a saved model does: its scores on labelled rows, and the reasons for its answers."""
