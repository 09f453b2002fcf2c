"""`compare`, `study` and the benchmarks. Only the command line imports this."""
