"""The model file, pickles, and the migrations of both. docs/formats.md describes them."""
