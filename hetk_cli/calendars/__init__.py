"""Time as people keep it. A date is a number of days since 1970, with the hour as its fraction.

- `date_parts` has a date's weekday, month and so on, and `holidays` the public ones.
- A `spacing` numbers the moments of a regular series from one *step* to the next.
  `finding` works it out from the times in a table.
- A `timeline` is a spacing, with the columns that give each row's time and series.
"""
