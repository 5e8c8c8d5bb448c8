"""Generator 2: land that rivers drain, with plateaus, towers and coasts on it.

It uses only arithmetic and square roots, which every processor rounds alike.

Each module names its noise purposes (see `noises`) in constants that end in `_NOISE`. They go on from
generator 1's, whose crags, arches, sinkholes and dunes it shares:

    200-205  uplift           230-248  grids            270-275  towers
    210-215  network          250-255  slopes, shores   280-284  coast
    220-226  trunks, valleys  260-261  plateau          290-315  islands
    320-322  caves            330      talus
"""
