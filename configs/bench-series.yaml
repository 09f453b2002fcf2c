# hetk bench accuracy --config bench-series.yaml: the last `horizon` periods, from all before them.
# The files are looked for in the working folder. results/series says where each comes from.

job: series
target: y
time: date
datasets:
  - {path: series/us_births.csv.gz, horizon: 91}
  - {path: series/chicago_stations.csv.gz, series: series, horizon: 56}
  - {path: series/aus_tourism.csv.gz, series: series, horizon: 8}
  - {path: series/vic_electricity.csv.gz, horizon: 336}
  - {path: series/aus_births.csv.gz, series: series, horizon: 12}
