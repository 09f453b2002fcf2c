"""YAML and flags become checked settings."""
