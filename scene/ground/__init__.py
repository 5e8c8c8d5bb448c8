"""Objects that are made from the ground or follow it: builds, pins, plants and resting objects."""
