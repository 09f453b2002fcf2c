"""What a fit may spend, and on what it runs: deadlines, memory, threads and compiled code."""
