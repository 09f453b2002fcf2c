# The names that the manual of any release has shown. Each later release keeps them.
commands:
  hetk: --version
  hetk fetch: --from --force
  hetk datasets: --out --export
  hetk inspect: --config --target --task --categorical --numeric --drop --group --binarize
    --no-binarize --separator --decimal --charset --date-order --header-row --sheet --text
    --group-copies --time --weight --positive --log-target --no-log-target --skip-rows --missing
    --likelihood --exposure
  hetk gridsearch: --config --dataset --seed --out --jobs --memory --fit-timeout --encoding --model
    --kernel --metric --class-weight --cross-fit --no-cross-fit --centres --folds --holdout
    --repeats --scheduler --plot --no-plot --target --task --categorical --numeric --drop --group
    --binarize --no-binarize --separator --decimal --charset --date-order --header-row --sheet
    --test --time-limit --text --group-copies --time --weight --positive --log-target
    --no-log-target --skip-rows --missing --effort --likelihood --exposure
  hetk fit: --out --from-run --encoding --model --kernel --param --config --seed --jobs --memory
    --fit-timeout --target --task --categorical --numeric --drop --group --binarize --no-binarize
    --separator --decimal --charset --date-order --header-row --sheet --class-weight --cross-fit
    --no-cross-fit --centres --calibrate --no-calibrate --threshold --intervals --no-intervals
    --time-limit --text --group-copies --time --weight --positive --log-target --no-log-target
    --skip-rows --missing --effort --compact --no-compact --monotone --out-of-fold --scheduler
    --likelihood --exposure
  hetk predict: --out --keep --id --jobs --separator --decimal --charset --date-order --header-row
    --sheet --name --interval --skip-rows --missing --quantiles --std --reasons --column
  hetk report: --figures
  hetk plot: --dataset --x --y --seed --out --target --task --categorical --numeric --drop --group
    --binarize --no-binarize --separator --decimal --charset --date-order --header-row --sheet
    --text --group-copies --time --weight --positive --log-target --no-log-target --skip-rows
    --missing --likelihood --exposure
  hetk compare: --kernel --config --dataset --seed --out --jobs --memory --fit-timeout --target
    --task --categorical --numeric --drop --group --binarize --no-binarize --separator --decimal
    --charset --date-order --header-row --sheet --text --group-copies --time --weight --positive
    --log-target --no-log-target --skip-rows --missing --likelihood --exposure
  hetk bench: ''
  hetk bench fit: --case --config --dataset --seed --out --jobs --memory --fit-timeout --target
    --task --categorical --numeric --drop --group --binarize --no-binarize --separator --decimal
    --charset --date-order --header-row --sheet --text --group-copies --time --weight --positive
    --log-target --no-log-target --skip-rows --missing --likelihood --exposure
  hetk bench memory: --case --config --seed --out --jobs --memory --fit-timeout
  hetk bench runtime: --case --config --dataset --seed --out --jobs --memory --fit-timeout --target
    --task --categorical --numeric --drop --group --binarize --no-binarize --separator --decimal
    --charset --date-order --header-row --sheet --text --group-copies --time --weight --positive
    --log-target --no-log-target --skip-rows --missing --likelihood --exposure
  hetk bench search: --case --config --dataset --seed --out --jobs --memory --fit-timeout --target
    --task --categorical --numeric --drop --group --binarize --no-binarize --separator --decimal
    --charset --date-order --header-row --sheet --text --group-copies --time --weight --positive
    --log-target --no-log-target --skip-rows --missing --likelihood --exposure
  hetk study: --config --step --force --out
  hetk completion: ''
  hetk evaluate: --out --target --weight --seed --jobs --positive --separator --decimal --charset
    --date-order --header-row --skip-rows --sheet --missing --group --by
  hetk explain: --out --target --weight --seed --jobs --row --metric --separator --decimal --charset
    --date-order --header-row --skip-rows --sheet --missing
  hetk bench accuracy: --peer --splits --train-rows --generated --cap --patience --config --dataset
    --seed --out --jobs --memory --fit-timeout --target --task --categorical --numeric --text --drop
    --group --group-copies --time --weight --positive --log-target --no-log-target --binarize
    --no-binarize --separator --decimal --charset --date-order --header-row --skip-rows --sheet
    --missing --job --likelihood --exposure
  hetk suggest: --maximise --maximize --minimise --minimize --count --out --jobs --separator
    --decimal --charset --date-order --header-row --skip-rows --sheet --missing
  hetk export: --out
  hetk bench arena: --table --fold --config --seed --out --jobs --method --apart --cap
  hetk bench coverage: --config --seed --out
  hetk bench predict: --table --fold --config --seed --out --jobs
python:
  hetk_cli:HeterogeneousKernel: kernel gamma degree coef0 weights cat_weight encoding scaling
    smoothing cross_fit categorical n_jobs random_state target_type text gamma_scale
  hetk_cli:KernelSVC: kernel gamma degree coef0 weights cat_weight encoding scaling smoothing
    cross_fit categorical n_jobs random_state fit_timeout memory class_weight C text calibrate
    threshold positive gamma_scale compact monotone
  hetk_cli:KernelSVR: kernel gamma degree coef0 weights cat_weight encoding scaling smoothing
    cross_fit categorical n_jobs random_state fit_timeout memory C epsilon standardize_target text
    log_target intervals gamma_scale compact monotone
  hetk_cli:KernelRidge: kernel gamma degree coef0 weights cat_weight encoding scaling smoothing
    cross_fit categorical n_jobs random_state fit_timeout memory alpha fit_intercept centres text
    log_target intervals gamma_scale compact monotone
  hetk_cli:KernelRidgeClassifier: kernel gamma degree coef0 weights cat_weight encoding scaling
    smoothing cross_fit categorical n_jobs random_state fit_timeout memory class_weight alpha
    fit_intercept centres text calibrate threshold positive gamma_scale compact monotone
  hetk_cli:KernelLogisticRegression: kernel gamma degree coef0 weights cat_weight encoding scaling
    smoothing cross_fit categorical n_jobs random_state fit_timeout memory class_weight C centres
    text calibrate threshold positive gamma_scale compact monotone
  hetk_cli:KernelKNeighborsClassifier: kernel gamma degree coef0 weights cat_weight encoding scaling
    smoothing cross_fit categorical n_jobs random_state fit_timeout memory class_weight n_neighbors
    text calibrate threshold positive gamma_scale compact monotone
  hetk_cli:KernelKNeighborsRegressor: kernel gamma degree coef0 weights cat_weight encoding scaling
    smoothing cross_fit categorical n_jobs random_state fit_timeout memory n_neighbors text
    log_target intervals gamma_scale compact monotone
  hetk_cli:load_model: path
  hetk_cli:save_model: model path
  hetk_cli:Linear: columns weights cat_weight
  hetk_cli:Polynomial: degree gamma coef0 columns weights cat_weight
  hetk_cli:RBF: gamma columns weights cat_weight
  hetk_cli:Laplace: gamma columns weights cat_weight
  hetk_cli:Delta: columns weights cat_weight
  hetk_cli.kernels.base:Kernel: ''
  hetk_cli.errors:InputError: ''
  hetk_cli.errors:DataWarning: ''
  hetk_cli.data.generated:demo_frame: rows
  hetk_cli.data.generated:homes_frame: rows
  hetk_cli:read_table: path
  hetk_cli:AutoKernelClassifier: categorical text n_jobs random_state fit_timeout memory
    class_weight calibrate threshold positive time_limit metric_steps compact monotone effort
    kernels_only time
  hetk_cli:AutoKernelRegressor: categorical text n_jobs random_state fit_timeout memory log_target
    intervals time_limit metric_steps compact monotone effort kernels_only time likelihood exposure
  hetk_cli:gridsearch: frame target
  hetk_cli:evaluate: model X y sample_weight positive random_state groups by
  hetk_cli:explain: model X y sample_weight rows metric random_state
keys:
  search: datasets holdout seed scaling out jobs memory fit_timeout encodings models max_rows
    kernels grid metric folds repeats smoothing cross_fit class_weight fit_intercept
    standardize_target centres time_limit scheduler
  grid: model kernel C epsilon centres alpha k trees learning_rate leaves metric_steps columns
    weights cat_weight degree gamma coef0 smoothing gamma_scale
columns:
  cv: dataset repeat encoding model kernel C alpha k trees gamma gamma_scale degree coef0 cat_weight
    weights columns smoothing epsilon centres learning_rate leaves approximate candidate fold status
    solver fit_seconds train_accuracy train_kappa train_auc train_balanced_accuracy train_f1
    train_log_loss train_brier train_r2 train_rmse train_mae test_accuracy test_kappa test_auc
    test_balanced_accuracy test_f1 test_log_loss test_brier test_r2 test_rmse test_mae message
    metric_steps train_average_precision test_average_precision
  best: dataset repeat encoding model kernel C alpha k trees gamma gamma_scale degree coef0
    cat_weight weights columns smoothing epsilon centres learning_rate leaves approximate candidate
    metric status solver fit_seconds search_seconds peak_bytes cv_accuracy cv_accuracy_std
    holdout_accuracy train_accuracy train_accuracy_std cv_kappa cv_kappa_std holdout_kappa
    train_kappa train_kappa_std cv_auc cv_auc_std holdout_auc train_auc train_auc_std
    cv_balanced_accuracy cv_balanced_accuracy_std holdout_balanced_accuracy train_balanced_accuracy
    train_balanced_accuracy_std cv_f1 cv_f1_std holdout_f1 train_f1 train_f1_std cv_log_loss
    cv_log_loss_std holdout_log_loss train_log_loss train_log_loss_std cv_brier cv_brier_std
    holdout_brier train_brier train_brier_std cv_r2 cv_r2_std holdout_r2 train_r2 train_r2_std
    cv_rmse cv_rmse_std holdout_rmse train_rmse train_rmse_std cv_mae cv_mae_std holdout_mae
    train_mae train_mae_std message metric_steps cv_average_precision cv_average_precision_std
    holdout_average_precision train_average_precision train_average_precision_std
    holdout_accuracy_low holdout_accuracy_high holdout_kappa_low holdout_kappa_high holdout_auc_low
    holdout_auc_high holdout_balanced_accuracy_low holdout_balanced_accuracy_high holdout_f1_low
    holdout_f1_high holdout_average_precision_low holdout_average_precision_high
    holdout_log_loss_low holdout_log_loss_high holdout_brier_low holdout_brier_high holdout_r2_low
    holdout_r2_high holdout_rmse_low holdout_rmse_high holdout_mae_low holdout_mae_high
  holdout: dataset repeat encoding model row truth prediction score
  splits: dataset repeat row fold
