# hetk bench coverage: do 90% intervals hold 90% of new rows, and does noise get no confidence?

# Training rows, and how many tables of that size. The sizes lie on both sides of each change in
# auto's method: trees and the network join; four splits become three, two and one; exact inference
# gives way to cells, and then to more folds and smaller cells.
draws:
  50: 16
  60: 16
  300: 12
  900: 4
  1000: 4
  1500: 3
  2700: 2
  2900: 2
  5000: 1
  5100: 1
  39000: 1
  40000: 1
max_rows: {ridge: 5100, svm: 5100, knn: 5100}
