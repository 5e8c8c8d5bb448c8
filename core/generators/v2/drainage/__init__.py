"""The drained land, in units of its own: the network of rivers, their valleys, and the gullies in those.

In order: `uplift` says where the ranges are, `trunks` lays out the largest rivers, and `network` refines
those with `catchments`. `grids` turns the network into tiles, with `pieces`, `valleys`, `glaciers`,
`gullies`, `noise_grids` and `channels`. `sampling` reads the tiles.
"""
