# hetk bench fit: one fit by each contender, each in a fresh process. Choose with --case NAME;
# those with `default: false` are long, and run only when named. See docs/benchmarks.md.

datasets:
  - adult
  - kobe
  - {name: amazon, path: "openml:4135"}  # Amazon employee access
holdout: 0.15
seed: 0

# The keys of a case, with their defaults:
#   datasets   names among those above (all). --dataset replaces them
#   generated  {rows: N} of `demo`; with numeric: D, of D numbers, and classes: K (2)
#   model      svm, or ridge with no intercept and on ±1 for classes (svm)
#   kernel     rbf, linear or poly (rbf), with C (1), alpha (1), gamma (0.1; poly: 1), degree (3)
#              and coef0 (0)
#   encodings  our exact fits: hetero, ohe (hetero)
#   centres    for each number, a Nyström ridge fit on that many rows
#   memory     a budget for us, not for peers. --memory can lower it, but not raise it
#   peers      intelex or scikit-learn, on dense, sparse or float32 input (all six, in order)
#
# Peers are library/input. Put a library's likely best input first: the others are stopped as soon
# as they have lost to it. `cap` stops a peer after that many seconds; --fit-timeout overrules it.
cases:
  - name: adult-rbf
    datasets: adult
    kernel: rbf
    C: 1
    gamma: 0.1
    peers: &narrow [intelex/float32, intelex/dense, intelex/sparse,
                    scikit-learn/sparse, scikit-learn/dense, scikit-learn/float32]
    cap: 70

  - name: kobe-rbf
    default: false
    datasets: kobe
    gamma: 0.1
    peers: [intelex/sparse, intelex/float32]
    cap: 300

  - name: amazon-rbf
    default: false
    datasets: amazon
    gamma: 0.3
    peers: [intelex/sparse, intelex/float32]
    cap: 300

  - name: adult-rbf-c1000
    default: false
    datasets: adult
    C: 1000
    gamma: 0.0215
    peers: [intelex/float32]  # its best input in adult-rbf
    cap: 130

  - name: adult-linear-c56
    default: false
    datasets: adult
    kernel: linear
    C: 56
    peers: [intelex/float32, intelex/sparse]
    cap: 50

  # The cell that the thesis left blank. Raise --fit-timeout to let it run longer.
  - name: adult-poly3
    default: false
    datasets: adult
    kernel: poly
    degree: 3
    peers: []

  # Peak memory of the whole process, under a budget that the Gram matrix is far beyond.
  - {name: adult-256mb, datasets: adult, gamma: 0.1, memory: 256MB, peers: []}
  - name: rows-256mb
    default: false
    generated: [{rows: 30000}, {rows: 300000}]
    gamma: 0.1
    memory: 256MB
    peers: []

  # A wide numeric part, where we use BLAS as intelex does, and our own one-hot encoding.
  - name: wide
    default: false
    generated: {rows: 20000, numeric: 300}
    gamma: 0.003
    peers: [intelex/dense, intelex/float32]  # the slower first, so that it is timed too
  - {name: adult-ohe, default: false, datasets: adult, gamma: 0.1, encodings: [ohe], peers: [intelex/float32]}

  # 79,800 pairs of classes, with about ten rows in each class.
  - name: many-classes
    default: false
    generated: {rows: 4000, numeric: 14, classes: 400}
    gamma: 0.1
    peers: [scikit-learn/dense]

  # Ridge on ±1 targets. KernelRidge holds the Gram matrix three times over, so it is skipped
  # unless the budget has room for that: --memory 10GB for float32, 19GB for dense.
  - name: adult-ridge
    default: false
    datasets: adult
    model: ridge
    alpha: 1
    gamma: 0.1
    memory: 1GB
    peers: [scikit-learn/float32]  # in float64 it needs 18 GB, and is slower
    cap: 70

  # The Nyström approximation: on the split of adult-ridge, and on a table too large for that.
  - name: adult-nystrom
    default: false
    datasets: adult
    model: ridge
    gamma: 0.1
    encodings: []
    centres: [1000]
    peers: []
  - name: rows-nystrom
    default: false
    generated: {rows: 500000}
    model: ridge
    gamma: 0.1
    encodings: []
    centres: [1000]
    peers: []
