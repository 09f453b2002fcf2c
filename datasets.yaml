# The 17 tables of S. Fabo, "Heterogeneous Kernel" (2019).
# The thesis does not list its columns: the types here give its Table 3.2, and others would too.
# That table leaves out house-votes and servo, and counts ? as a level in three columns of adult.
#
# These keys apply when a table is fetched, so fetch it again after changing one:
#   source           openml:ID or uci:ID
#   credit, licence  whose data it is, and on what terms
#   by_hand          what to tell the user, if it cannot be downloaded
#   files            each file's name and checksum (md5:… or sha256:…), or null if none is known
#   shape            the rows and columns of those files together, with no column left out
#   archive          for UCI: the name of the zip, and of the table's folder on the old site
#   layout           for files with no header: columns, separator (spaces), decimal and charset
#   indicators       columns of two texts to read as 0 and 1, each with the text that is 1
# These apply each time it is loaded:
#   target, task, binarize, categorical, numeric, drop  defaults for the flags of those names
#   rival_targets    columns any of which could be the target. When one is, the others are left out

adult:
  source: uci:2
  credit: R. Kohavi, B. Becker
  licence: CC BY 4.0
  files: {adult.data: "md5:5d7c39d7b8804f071cdd1f2a7c460872"}
  archive: {zip: adult.zip, legacy_folder: adult}
  shape: [32561, 15]
  layout:
    separator: ","
    columns: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
              relationship, race, sex, capital-gain, capital-loss, hours-per-week, native-country,
              income]
  target: income
  categorical: [workclass, education, marital-status, occupation, relationship, race, sex,
                native-country]

bands:
  source: openml:6332
  credit: B. Evans (RR Donnelley)
  licence: CC BY 4.0 (UCI's usual licence; not confirmed for this record)
  files: {bands.arff: "md5:59ec3d17d1fb9fa79c3108a7a5a9bc5e"}
  shape: [540, 40]
  target: band_type
  categorical: [job_number, unit_number]
  numeric: [caliper, current_density, chrome_content, plating_tank]
  drop: [timestamp]

cmc:
  source: openml:23
  credit: T.-S. Lim
  licence: CC BY 4.0
  files: {cmc.arff: "md5:3149646ecff276abac3e892d1556655f"}
  shape: [1473, 10]
  target: Contraceptive_method_used
  binarize: true
  numeric: [Media_exposure]

credit-g:
  source: openml:31
  credit: H. Hofmann
  licence: CC BY 4.0
  files: {credit-g.arff: "md5:9a475053fed0c26ee95cd4525e50074c"}
  shape: [1000, 21]
  target: class

crx:
  source: openml:29
  credit: J. R. Quinlan
  licence: CC BY 4.0 (UCI's usual licence; not confirmed for this record)
  files: {crx.arff: "md5:a948be968270a823fce432227c1aa36e"}
  shape: [690, 16]
  target: class

diagnosis:
  source: uci:184
  credit: J. Czerniak
  licence: CC BY 4.0
  files: {diagnosis.data: "sha256:5d0b61049992b8327aa847f916f3389ec08f74b43dbb3fc5222ac07185d7c88f"}
  archive: {zip: acute+inflammations.zip, legacy_folder: acute}
  shape: [120, 8]
  layout:
    charset: utf-16
    separator: "\t"
    decimal: ","
    columns: [temperature, nausea, lumbar_pain, urine_pushing, micturition_pains, urethra_burning,
              bladder_inflammation, nephritis]
  target: nephritis  # the thesis does not say which of the two it used
  rival_targets: [nephritis, bladder_inflammation]
  categorical: [nausea, lumbar_pain, urine_pushing, micturition_pains, urethra_burning]

heart:
  source: openml:53
  credit: StatLog project
  licence: CC BY 4.0
  files: {heart.arff: "md5:65dd57335c2c0e458cf83b22af8db16b"}
  shape: [270, 14]
  target: class
  categorical: [sex, chest, fasting_blood_sugar, resting_electrocardiographic_results,
                exercise_induced_angina, slope, thal]

hepatitis:
  source: openml:55
  credit: G. Gong, B. Cestnik
  licence: CC BY 4.0
  files: {hepatitis.arff: "md5:7d82e0f546eaaf1c5cc128825fe5a0fb"}
  shape: [155, 20]
  target: Class
  categorical: [AGE]
  indicators: {HISTOLOGY: "yes"}

horse-colic:
  source: uci:47  # OpenML's copy rounds hospital numbers to six digits, which merges nine of them
  credit: M. McLeish, M. Cecile; W. Taylor
  licence: CC BY 4.0
  files:
    horse-colic.data: "sha256:270db486c78796143ffa84b4808118b3d4b96d1bd0f70bf22b3bb0bfca21e547"
    horse-colic.test: null
  archive: {zip: horse+colic.zip, legacy_folder: horse-colic}
  shape: [368, 28]
  layout:
    columns: [surgery, Age, Hospital_Number, rectal_temperature, pulse, respiratory_rate,
              temperature_of_extremities, peripheral_pulse, mucous_membranes, capillary_refill_time,
              pain, peristalsis, abdominal_distension, nasogastric_tube, nasogastric_reflux,
              nasogastric_reflux_PH, rectal_examination_-_feces, abdomen, packed_cell_volume,
              total_protein, abdominocentesis_appearance, abdomcentesis_total_protein, outcome,
              surgical_lesion, site_of_lesion, type_of_lesion, subtype_of_lesion, pathology_cp_data]
  target: surgical_lesion
  task: classification
  categorical: [surgery, Age, Hospital_Number, temperature_of_extremities, peripheral_pulse,
                mucous_membranes, capillary_refill_time, pain, peristalsis, abdominal_distension,
                nasogastric_tube, nasogastric_reflux, rectal_examination_-_feces, abdomen,
                abdominocentesis_appearance]
  numeric: [outcome]
  drop: [site_of_lesion, type_of_lesion, subtype_of_lesion, pathology_cp_data]

house-votes:
  source: openml:56
  credit: J. Schlimmer
  licence: CC BY 4.0
  files: {house-votes.arff: "md5:3c16059c5b92f6551f720f97d0eccc09"}
  shape: [435, 17]
  target: Class

ilpd:
  source: openml:1480
  credit: B. Ramana, N. Venkateswarlu
  licence: CC BY 4.0
  files: {ilpd.arff: "md5:155295549a459387fb71312caf1b8360"}
  shape: [583, 11]
  target: Class

irish:
  source: openml:451
  credit: V. Greaney, T. Kelleghan; A. Raftery (StatLib)
  licence: solely as an example for research on the development of statistical methods
  files: {irish.arff: "md5:b7f36a00bc8f9e2ab73d530b6f3ccb3d"}
  shape: [500, 6]
  target: Leaving_Certificate  # Educational_level determines it exactly

kobe:
  source: kaggle:kobe-bryant-shot-selection
  by_hand: >-
    It needs a Kaggle account: download data.csv from
    https://www.kaggle.com/c/kobe-bryant-shot-selection/data, save it as DIR/kobe.csv,
    and run `hetk fetch kobe --from DIR`.
  credit: Kaggle; NBA statistics
  licence: competition data; no open licence known
  files: {kobe.csv: "sha256:fbcfd9a0f778b90704e566ebf12d723d21291327d5d43e02585b78e4ce159e1a"}
  shape: [30697, 25]
  target: shot_made_flag  # empty in the competition's 5,000 test rows
  task: classification
  categorical: [action_type, combined_shot_type, season, shot_type, shot_zone_area, shot_zone_basic,
                shot_zone_range, game_date, matchup]
  numeric: [game_event_id, game_id, playoffs]
  drop: [team_id, team_name, opponent, shot_id]

labor:
  source: openml:4
  credit: S. Matwin; Labour Canada
  licence: CC BY 4.0
  files: {labor.arff: null}
  shape: [57, 17]
  target: class

post-operative:
  source: openml:34
  credit: S. Summers, L. Woolery; J. Grzymala-Busse
  licence: CC BY 4.0
  files: {post-operative.arff: null}
  shape: [90, 9]
  target: decision
  binarize: true
  numeric: [COMFORT]

profb:
  source: openml:470
  credit: H. Stern; R. Lock (StatLib)
  licence: none stated
  files: {profb.arff: null}
  shape: [672, 10]
  target: Home/Away

servo:
  source: uci:87
  credit: K. Ulrich; J. R. Quinlan
  licence: CC BY 4.0 (UCI's usual licence; not confirmed for this record)
  files: {servo.data: null}
  archive: {zip: servo.zip, legacy_folder: servo}
  shape: [167, 5]
  layout:
    separator: ","
    columns: [motor, screw, pgain, vgain, rise_time]
  target: rise_time
  task: regression
  categorical: [motor, screw, pgain, vgain]
