"""Where the benchmarks work in `alpine`. A rule chose the places."""

SEED = 2027
MOUTH = (-200, -534, 57)  # the cave's entrance that its first view shows, on a mountainside
EYE = (-126.7, -577.5, 83.6)  # of that view
BOX = tuple(
    tuple(at + sign * half for at, half in zip(MOUTH, (128, 128, 64), strict=True)) for sign in (-1, 1)
)
