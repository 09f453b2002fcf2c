"""Blending the members: `effort` says how far `stacking` goes, and `shares` weighs its fits."""
