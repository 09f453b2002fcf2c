# hetk bench search: a whole grid search with the hetero encoding, beside GridSearchCV on the same
# candidates and folds. Choose with --case NAME; those with `default: false` are long, and run only
# when named. See docs/benchmarks.md.

datasets: [adult, bands, cmc, credit-g, crx, diagnosis, heart, hepatitis, horse-colic, house-votes,
           ilpd, irish, labor, post-operative, profb, servo]
holdout: 0.15
seed: 0

# Without a `grid`, a case takes the thesis's from gridsearch.yaml: 29 candidates for the SVM,
# 1,650 for ridge. Peers are library/input; a library's further inputs are stopped as soon as they
# have lost to its first. `cap` stops a peer's search of one table after that many seconds.
# Further keys: `folds` (5); `fold`, to score only that one, from 0, and refit nothing;
# `peer_workers`, the peer's n_jobs where fewer than `jobs` are quicker, with BLAS on the other
# cores; and `clock`: our `search` alone (the default), or the whole `command`.
cases:
  - name: servo
    datasets: servo
    clock: search   # without start-up
    peers: [scikit-learn/dense]
    peer_workers: 1  # its best: sending 8,250 tiny fits to workers makes it several times slower

  - name: small-tables
    default: false
    datasets: [bands, cmc, credit-g, crx, diagnosis, heart, hepatitis, horse-colic, house-votes,
               ilpd, irish, labor, post-operative, profb]
    clock: command  # all of `hetk gridsearch`, in a fresh process
    peers: [scikit-learn/dense]

  - name: adult-fold
    default: false
    datasets: adult
    clock: search
    fold: 0
    peers: [intelex/float32]  # its best input on adult in bench-fit.yaml
    cap: 1500
