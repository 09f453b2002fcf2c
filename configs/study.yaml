# hetk study: every experiment of the thesis, and the comparison with its published figures.
# Each step is a hetk command. It runs in a folder under `work`, and what `keep` names is copied to
# a folder under `out`. A step that `out` already holds is not run again.

out: results/thesis
work: results/runs/study
published: published.csv
contrasts: [gridsearch, cross-fitted, auto]  # on the same splits, set beside the first one's hetero

steps:
  datasets:
    run: datasets --out {out}/datasets.csv
    keep: [datasets.csv]

  # Experiments 1 and 5: the three routes, and their fit times.
  compare:
    run: >-
      compare --config compare.yaml --kernel all --dataset bands --dataset cmc --dataset credit-g
      --dataset crx --dataset diagnosis --dataset heart --dataset hepatitis --dataset horse-colic
      --dataset house-votes --dataset ilpd --dataset irish --dataset labor --dataset post-operative
      --dataset profb --dataset servo
    keep: &measured ["*.csv", "*.png", run.json]
  compare-large:  # scikit-learn's linear and cubic fits on these take from minutes to hours
    run: compare --config compare.yaml --kernel rbf --dataset adult --dataset kobe
    keep: *measured

  # The same models on more splits. `reproduces` names the published tables that a step answers.
  linear:
    run: gridsearch --config fixed.yaml --kernel linear
    reproduces: &fixed ["4.1", C.1, C.2, "4.2"]
  poly: {run: gridsearch --config fixed.yaml --kernel poly, reproduces: *fixed}
  rbf: {run: gridsearch --config fixed.yaml --kernel rbf, reproduces: *fixed}
  linear-large:
    run: gridsearch --config fixed.yaml --kernel linear --dataset adult --dataset kobe
    reproduces: *fixed
  poly-large:  # the thesis has no figure for adult
    run: gridsearch --config fixed.yaml --kernel poly --dataset kobe --repeats 3
    reproduces: *fixed
  rbf-large:
    run: gridsearch --config fixed.yaml --kernel rbf --dataset adult --dataset kobe
    reproduces: *fixed

  # Experiment 2. `ohe` is the same model as `hetero`, so it is left to the comparison.
  gridsearch:
    run: gridsearch --config gridsearch.yaml --encoding hetero --encoding target --repeats 10
    keep: [best.csv, overview.png, run.json]
    reproduces: [4.3a, 4.3b, "4.4", C.3, C.4]
  cross-fitted:
    run: gridsearch --config gridsearch.yaml --encoding target --cross-fit --repeats 10
  auto:  # folds choose nothing here, and their number does not change the held-out rows
    run: gridsearch --config gridsearch.yaml --model auto --repeats 10 --folds 2 --no-plot
  large:
    run: gridsearch --config large.yaml --encoding hetero
    keep: [best.csv, cv.csv, run.json]

  # Experiments 3 to 6.
  memory: {run: bench memory --config bench-memory.yaml, keep: *measured}
  runtime: {run: bench runtime --config bench-runtime.yaml, keep: *measured}
  pictures: {run: plot all, keep: ["*.png"]}
