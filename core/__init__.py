"""The terrain itself: arrays in, arrays out, and no Blender."""
