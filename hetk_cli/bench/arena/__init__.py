"""Benchmarks on a folder of tables with fixed folds, such as those of TabArena."""
