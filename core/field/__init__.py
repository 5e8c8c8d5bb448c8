"""The density field: positive in rock, and never larger than the distance to the surface."""
