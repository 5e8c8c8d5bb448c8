"""Helpers for Blender's own data: transforms, meshes, nodes, paths and visibility."""
