"""What `auto`'s members and the compact student read, and how raw rows become that.

A number becomes its *place* among its column's `knots`. A category stays a code. A text becomes
`ngrams` or `words`. `feature_map` puts them together.
"""
