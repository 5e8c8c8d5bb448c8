"""Turns samples of the field into triangles, and works on the meshes that result."""
