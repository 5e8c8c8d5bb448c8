"""Generator 1: landforms that are summed from noise, with crags, caves and floating islands.

It is released, so its ground must never change. The landforms use only arithmetic and square roots, which
every processor rounds alike. Even the order of that arithmetic, and which parts are float32, must stay.

Each module names its noise purposes (see `noises`) in constants that end in `_NOISE`. Their ranges are:

    10-38    mountains        66-68    dripstones               130-140  dunes
    40-49    hills            70-90    canyons and fins         150-168  coast
    50       crags            100-128  towers and sinkholes     170-200  islands
    59-64    caves
"""
