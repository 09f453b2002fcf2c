"""Where tables come from: OpenML, UCI, or their files on disk."""
