"""The physical sky: the sun's place, the light at each hour, and the rules for haze, fog and clouds.

Nothing here loads numba.
"""
