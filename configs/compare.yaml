# hetk compare: one model by three routes, on one split. See docs/benchmarks.md.

# Run from the smallest to the largest, whatever their order here.
# The reproduction takes the class that sorts last as positive, and lets folds part copies.
datasets:
  - adult
  - {name: bands, positive: noband}
  - cmc
  - {name: credit-g, positive: good}
  - {name: crx, positive: "-"}
  - diagnosis
  - heart
  - {name: hepatitis, positive: LIVE}
  - {name: horse-colic, group_copies: false}
  - house-votes
  - {name: ilpd, group_copies: false}
  - irish
  - kobe
  - {name: labor, positive: good}
  - post-operative
  - profb
  - servo
kernels: [rbf]      # any of linear, poly and rbf
holdout: 0.15
seed: 0
scaling: standard   # or minmax, or none
fit_timeout: 600    # seconds for one fit

# The thesis's parameters. Classification is by SVM.
svm:
  linear: {C: 1}
  poly: {C: 1, degree: 3, coef0: 0, gamma: 1}
  rbf: {C: 1, gamma: 0.1}

# Regression is by ridge with no intercept.
ridge:
  linear: {alpha: 1}
  poly: {alpha: 1, degree: 2, coef0: 1, gamma: 1}
  rbf: {alpha: 1, gamma: 0.1}
