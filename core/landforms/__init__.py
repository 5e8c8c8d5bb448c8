"""The shapes of the open ground. Each file adds one kind of landform to a `Relief`.

They use only arithmetic and square roots, which every processor rounds alike.
"""
