"""Generator 1: landforms that are summed from noise, with crags, caves and floating islands.

It is released, so its ground must never change. The landforms use only arithmetic and square roots, which
every processor rounds alike.
"""
