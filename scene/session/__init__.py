"""Finds the open file's terrains, holds what is derived from them, and signals their changes."""
