"""Triangles from the field."""
