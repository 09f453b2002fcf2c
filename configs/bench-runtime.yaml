# hetk bench runtime: the time of a float64 Gram matrix on random rows, and of an SVM fit on real
# tables. Choose parts with --case; `tables` is the last part. See docs/benchmarks.md.

repeats: 3        # the best counts
patience: 2       # seconds; a slower route is repeated less, and leaves the rest of its sweep
naive_rows: 500   # the most rows for the naive Python loop
seed: 0

cases:  # bench-memory.yaml explains their keys
  # The shapes of the two large tables: their numeric columns, and the levels of the others.
  - name: adult
    rows: 8000
    numeric: 6
    levels: [8, 16, 7, 14, 6, 5, 2, 41]
    kernels: [linear, rbf]
    routes: &compiled [hetero, dense, sparse, dense-tiled, sparse-tiled, row-loop]
  - name: kobe
    rows: 8000
    numeric: 11
    levels: [55, 6, 20, 2, 6, 7, 5, 1558, 74]
    kernels: [linear, rbf]
    routes: *compiled

  # The thesis's sweeps. One of rows, columns and cardinality is a list.
  - name: rows
    rows: [125, 250, 500, 1000, 2000, 4000]
    columns: 10
    cardinality: 100
    routes: [hetero, dense, sparse, dense-tiled, sparse-tiled, row-loop, naive-loop]
  - name: columns
    rows: 2000
    columns: [2, 5, 10, 20, 50]
    cardinality: 100
    routes: *compiled
  - name: cardinality
    rows: 2000
    columns: 10
    cardinality: [2, 3, 5, 10, 20, 30, 50, 100, 1000, 10000, 100000]
    routes: *compiled

  # Our cost does not depend on the number of levels.
  - name: flat
    rows: 8000
    columns: 10
    cardinality: [10, 100, 1000, 10000, 100000]
    kernels: [linear, rbf]
    routes: [hetero, sparse-tiled]

# The SVM fits, with C 1, poly of degree 3 and an RBF gamma of 0.1. For the large tables, give
# --dataset adult --dataset kobe, or use `hetk bench fit`.
datasets: [bands, cmc, credit-g, crx, diagnosis, heart, hepatitis, horse-colic, house-votes, ilpd,
           irish, labor, post-operative, profb]
kernels: [linear, poly, rbf]
fit_timeout: 60
