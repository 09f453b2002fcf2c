"""Exact, fast kernel methods for mixed tables."""

__version__ = "0.1.0"
