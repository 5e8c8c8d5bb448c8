"""Importing heightmaps, and keeping them in the .blend."""

SUFFIXES = (".png", ".exr", ".tif", ".tiff", ".raw", ".r16", ".r32", ".hgt", ".zip", ".asc", ".txt", ".csv")
