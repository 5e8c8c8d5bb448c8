"""Core results to and from Blender data."""
