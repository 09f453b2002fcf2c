# What `hetk fit` trains when neither --from-run nor a flag says otherwise.

# datasets: [{path: loans.csv, target: default, drop: [id]}]  # settings for the DATASET of that path

# The model is auto, unless a key or a flag that only another model takes chooses that one.
# model: svm        # auto, svm, ridge, logistic or knn; with compact, also boosting
# encoding: hetero  # hetero, ohe, target or learnt
# kernel: rbf       # a name, or a combination such as {sum: [{kernel: rbf}, {kernel: linear}]}

# Any parameter of the estimator, as --param gives it. C and alpha are 1 unless set, and gamma is
# one over the mean distance between rows.
params: {}
seed: 0

# effort: best     # for auto: more members and folds
keep_rows: false  # true stores the training cells, which explain then shows beside a row
compact: false    # true keeps a small student of the model, and no training row
# monotone: {tenure: down}
