"""Where the benchmarks work in `alpine`. A rule chose the places."""

SEED = 2027
MOUTH = (-595, 234, 114)  # the cave's entrance near the origin that has the best view, on a mountainside
EYE = (-658.5, 177.0, 140.5)  # of that view
BOX = tuple(
    tuple(at + sign * half for at, half in zip(MOUTH, (128, 128, 64), strict=True)) for sign in (-1, 1)
)
