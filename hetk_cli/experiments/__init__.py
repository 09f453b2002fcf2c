"""Configs, splits, tasks, where they run, the run store and the benchmarks."""
