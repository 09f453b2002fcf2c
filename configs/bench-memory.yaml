# hetk bench memory: how much a fresh process grows while it builds the Gram matrix of random
# categorical rows. See docs/benchmarks.md.

dtypes: [float64, float32]
seed: 0

# The keys of a case, with their defaults. bench-runtime.yaml has the same.
#   rows
#   columns, cardinality  categorical columns (10), and the levels that each draws from evenly (100)
#   levels                in place of those two, the levels of each column
#   numeric               columns of standard normal numbers (0)
#   kernels               linear, or rbf with a gamma of 0.1 (linear)
#   routes                see docs/benchmarks.md (hetero, dense, sparse, row-loop)
# One of rows, columns and cardinality may be a list. The case is then a sweep over its values.
#
# In both cases the one-hot matrix is about as large as the Gram matrix.
cases:
  - name: small
    rows: 3000
    columns: 10
    cardinality: 300
    routes: &routes [hetero, dense, sparse, row-loop]
  - name: large
    rows: 8000
    columns: 10
    cardinality: 800
    routes: *routes
