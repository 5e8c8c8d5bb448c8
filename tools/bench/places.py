"""Where the benchmarks work, in `alpine` with seed 7. The valley at the origin would be less work."""

BOX = (-832, -448, 32), (-576, -192, 160)  # a mountainside, with cliffs and caves
EYE = (-600.0, -230.0, 70.0)  # where the valley meets those cliffs
