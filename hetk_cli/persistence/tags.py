"""The parts that a model file may hold, each under its tag. Opening a file builds no other class.

A tag, and the names of its class's fields, are part of the format. A class may be moved or renamed
by changing the right-hand side here. A new field needs a default, which older files then get.
"""

from hetk_cli.parts import Parts

TAGS = Parts(
    "part of a model",
    # Columns, and their encodings.
    Column="hetk_cli.data.table:Column",
    Layout="hetk_cli.encoding.rows:Layout",
    Rows="hetk_cli.encoding.rows:Rows",
    Schema="hetk_cli.encoding.schema:Schema",
    Scaler="hetk_cli.encoding.scaling:Scaler",
    Native="hetk_cli.encoding.base:Native",
    HeteroEncoder="hetk_cli.encoding.base:HeteroEncoder",
    OneHotEncoder="hetk_cli.encoding.one_hot:OneHotEncoder",
    MeansEncoder="hetk_cli.encoding.target_means:MeansEncoder",
    # Plain models, and the network.
    Report="hetk_cli.solvers.solution:Report",
    Expansion="hetk_cli.models.predictors:Expansion",
    Multinomial="hetk_cli.models.predictors:Multinomial",
    OneVsOne="hetk_cli.models.predictors:OneVsOne",
    Neighbours="hetk_cli.models.predictors:Neighbours",
    SomeClasses="hetk_cli.models.predictors:SomeClasses",
    NotNegative="hetk_cli.models.predictors:NotNegative",
    LogLink="hetk_cli.models.predictors:LogLink",
    Exponential="hetk_cli.models.predictors:Exponential",
    Embedding="hetk_cli.network.embedding:Embedding",
    Network="hetk_cli.network.predictor:Network",
    # Probabilities and intervals.
    Calibration="hetk_cli.uncertainty.calibration:Calibration",
    Calibrated="hetk_cli.uncertainty.calibration:Calibrated",
    Distribution="hetk_cli.uncertainty.predictive:Distribution",
    LocationScale="hetk_cli.uncertainty.location_scale:LocationScale",
    NegativeBinomial="hetk_cli.targets.families:NegativeBinomial",
    Hurdle="hetk_cli.targets.families:Hurdle",
    Symmetric="hetk_cli.uncertainty.symmetric:Symmetric",
    RidgeScale="hetk_cli.uncertainty.error_scale:RidgeScale",
    Surroundings="hetk_cli.uncertainty.error_features:Surroundings",
    Clues="hetk_cli.uncertainty.error_features:Clues",
    Neighbourhood="hetk_cli.uncertainty.neighbourhood:Neighbourhood",
    Extrapolation="hetk_cli.uncertainty.extrapolation:Extrapolation",
    Blanks="hetk_cli.uncertainty.blanks:Blanks",
    # `auto`, and the student.
    FeatureMap="hetk_cli.auto.features.feature_map:FeatureMap",
    Features="hetk_cli.auto.features.feature_map:Features",
    QuantileKnots="hetk_cli.auto.features.knots:QuantileKnots",
    NGrams="hetk_cli.auto.features.ngrams:NGrams",
    TfIdf="hetk_cli.auto.features.ngrams:TfIdf",
    Words="hetk_cli.auto.features.words:Words",
    LearntEncoder="hetk_cli.auto.gp.encoding:LearntEncoder",
    LearntKernel="hetk_cli.auto.gp.kernel:LearntKernel",
    Component="hetk_cli.auto.gp.components:Component",
    Projection="hetk_cli.auto.gp.components:Projection",
    Prior="hetk_cli.auto.gp.prior:Prior",
    Posterior="hetk_cli.auto.gp.posterior:Posterior",
    Cut="hetk_cli.auto.gp.cells:Cut",
    LinkedMean="hetk_cli.auto.gp.member:LinkedMean",
    Link="hetk_cli.auto.link:Link",
    Linked="hetk_cli.auto.starting_point:Linked",
    Trend="hetk_cli.auto.trend:Trend",
    Forest="hetk_cli.auto.trees.forest:Forest",
    TreeColumns="hetk_cli.auto.trees.columns:TreeColumns",
    LevelStatistics="hetk_cli.auto.trees.columns:LevelStatistics",
    LinearModel="hetk_cli.auto.linear_columns:LinearModel",
    ColumnPair="hetk_cli.auto.features.pairs:ColumnPair",
    Phrases="hetk_cli.auto.features.phrases:Phrases",
    PlainColumns="hetk_cli.auto.features.plain_columns:PlainColumns",
    RidgeModel="hetk_cli.auto.ridge:RidgeModel",
    SmoothKernel="hetk_cli.auto.smooth_evidence:SmoothKernel",
    SmoothPosterior="hetk_cli.auto.smooth_process:SmoothPosterior",
    Extended="hetk_cli.auto.stack.straight_effects:Extended",
    Stack="hetk_cli.auto.stack.predictor:Stack",
    WithRepeats="hetk_cli.auto.stack.repeats:WithRepeats",
    NetworkScale="hetk_cli.compact.scale:NetworkScale",
    # A whole model.
    Fitted="hetk_cli.fitting.fitted:Fitted",
    Comparison="hetk_cli.fitting.fitted:Comparison",
    Inputs="hetk_cli.fitting.validation.columns:Inputs",
    TrainingStatistics="hetk_cli.fitting.validation.drift:TrainingStatistics",
    Examples="hetk_cli.fitting.examples:Examples",
    Marginals="hetk_cli.fitting.examples:Marginals",
    Trials="hetk_cli.fitting.trials:Trials",
)

# Fields that matter only until a fit is over, by tag.
UNSTORED_FIELDS = {"Fitted": ("held_out", "splits", "similarity"), "Features": ("phrases",)}
