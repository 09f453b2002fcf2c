"""Everything that only a fit needs. A saved model scores rows without it."""
