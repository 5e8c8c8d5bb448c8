"""Cave systems: passages and halls that are joined to a mouth, at most one system in each cell of a grid.

In order: `site` reads the land over a cell, `entrances` finds a way in, and `planning` grows passages and
halls from there. `mouths`, `furnishing` and `dripstone` turn that plan into a table of `pieces`, which
`systems` keeps. `hollows` works out what lies under each point, `walls` turns that into densities, and
`survey` cuts those out of the ground.
"""
