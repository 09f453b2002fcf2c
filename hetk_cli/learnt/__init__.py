"""A kernel's metric is learnt from the table: the `learnt` encoding, and the `auto` model."""
