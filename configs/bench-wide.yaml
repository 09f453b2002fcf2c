# hetk bench accuracy --config bench-wide.yaml: auto on tables of 228 to 3,289 columns, and on each
# again with ten times as many. The files are looked for in the working folder.
# results/shapes says where each comes from.

datasets:
  - {path: wide/soil_spectra.csv.gz, target: carbon}
  - {path: wide/solubility.csv.gz, target: log_solubility}
  - {path: wide/parkinson_speech.csv.gz, target: class}
  - {path: wide/pcmac.csv.gz, target: class}
  - {path: wide/madelon.csv.gz, target: class}
widen: 10  # the further columns are copies with their rows shuffled, which say nothing
peers: [lightgbm]
splits: 1
cap: 30
