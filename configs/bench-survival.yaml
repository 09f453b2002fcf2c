# hetk bench accuracy --config bench-survival.yaml: curves of the time to an event.
# The files are looked for in the working folder. results/survival says where each comes from.

job: survival
target: time
event: event
datasets:
  - survival/pbc.csv.gz
  - survival/rotterdam.csv.gz
  - survival/unemployment.csv.gz
  - survival/smart.csv.gz
  - survival/dialysis.csv.gz
  - survival/support2.csv.gz
