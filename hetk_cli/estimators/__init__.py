"""The scikit-learn interface: thin classes over `Recipe` and `Fitted`."""
