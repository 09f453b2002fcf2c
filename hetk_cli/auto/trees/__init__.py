"""The member of boosted trees. Start at `member`, which grows a `forest` on the `columns`."""
