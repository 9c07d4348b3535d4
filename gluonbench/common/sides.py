"""The names of a check's two sides, in the order in which every pair lists them."""

SIDES = ("baseline", "candidate")
