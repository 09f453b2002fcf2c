"""The contestants: hetk, and each peer's way to the same answer."""
