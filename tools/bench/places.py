"""Where the benchmarks work in `alpine`."""

SEED = 2027
MOUTH = (-496, 496, 121)  # of a cave in a mountainside near the origin
EYE = (-412.0, 522.0, 150.0)  # from which that is seen
HALL = (-576, 478, 120)  # that cave's first
BOX = (HALL[0] - 128, HALL[1] - 128, HALL[2] - 32), (HALL[0] + 128, HALL[1] + 128, HALL[2] + 96)
