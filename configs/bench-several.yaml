# hetk bench accuracy --config bench-several.yaml: one model of several targets, or one for each.
# The files are looked for in the working folder. results/several says where each comes from.

job: several
splits: 5
datasets:
  - path: multi/slump.csv.gz
    target: [slump, flow, strength]
  - path: multi/licorice.csv.gz
    target: [cough_extubation, cough_30min, pacu30min_throatPain, pacu30min_swallowPain]
    numeric: [pacu30min_throatPain, pacu30min_swallowPain]
  - path: multi/jura.csv.gz
    target: [Cd, Co, Cu]
  - path: multi/see_click_fix.csv.gz
    target: [num_views, num_votes, num_comments]
    task: regression
  - path: multi/emotions.csv.gz
    target: [amazed-suprised, happy-pleased, relaxing-calm, quiet-still, sad-lonely,
      angry-aggresive]
  - path: multi/birds_audio.csv.gz
    target: [Swainsons Thrush, Pacific Wren, Varied Thrush, Hermit Warbler]
    drop: [Brown Creeper, Pacific-slope Flycatcher, Red-breasted Nuthatch, Dark-eyed Junco,
      Olive-sided Flycatcher, Hermit Thrush, Chestnut-backed Chickadee, Hammonds Flycatcher,
      Western Tanager, Black-headed Grosbeak, Golden Crowned Kinglet, Warbling Vireo,
      MacGillivrays Warbler, Stellars Jay, Common Nighthawk]
