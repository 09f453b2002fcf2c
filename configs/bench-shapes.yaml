# hetk bench accuracy --config bench-shapes.yaml: auto beside the models of a first course.
# The files are looked for in the working folder. results/shapes says where each comes from.

job: shapes
datasets:
  - {path: tiny/cars93.csv.gz, target: Price}
  - {path: tiny/birth_weight.csv.gz, target: low}
  - {path: tiny/mortgage.csv.gz, target: rate}
  - {path: tiny/bird_nests.csv.gz, target: Nestling, task: regression}
  - {path: tiny/soils.csv.gz, target: pH}
  - {path: wide/soil_spectra.csv.gz, target: carbon}
  - {path: wide/solubility.csv.gz, target: log_solubility}
  - {path: wide/parkinson_speech.csv.gz, target: class}
  - {path: wide/pcmac.csv.gz, target: class}
  - {path: wide/madelon.csv.gz, target: class}
  - {path: text/fine_foods.csv.gz, target: score}
  - {path: text/coffee_reviews.csv.gz, target: rating, task: regression}
  - {path: text/drug_reviews.csv.gz, target: rating, task: regression}
generated: [20, 50, 100, 400]  # training rows of a plane, a smooth surface, a step and noise
splits: 3
