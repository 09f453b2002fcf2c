# hetk bench predict FOLDER: the time and size of auto, full and compact, beside default CatBoost.

fold: 0            # the rows to test on
batch_rows: 50000  # drawn from those, with replacement
