"""The mesh for a camera, in renders and in bakes."""
