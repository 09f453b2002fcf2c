# hetk bench memory: how much a fresh process grows while it builds the Gram matrix of random
# categorical rows. See docs/benchmarks.md.

dtypes: [float64, float32]
seed: 0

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
