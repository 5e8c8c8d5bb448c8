"""Erosion of a region: the simulation, and what it leaves."""
