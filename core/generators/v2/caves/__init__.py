"""Cave systems: passages and halls that are joined to a mouth, at most one system in each cell of a grid.

In order: `site` reads the land over a cell, `entrances` finds a way in, `planning` grows passages and halls
from there, `furnishing` adds water, rubble and shafts, and `dripstone` adds stones. The result is a table
of `pieces`, which `systems` keeps. `hollows` turns the pieces into what lies under each point, `walls` turns
that into densities, and `survey` cuts those out of the ground.
"""
