"""Erosion of 1024 × 1024 cells, against Landlab's stream power with sediment."""

import numpy as np
from landlab import RasterModelGrid
from landlab.components import ErosionDeposition, FlowAccumulator

import timing
from karst.core.erosion import simulation
from karst.core.erosion.region import Erosion
from karst.core.erosion.simulation import Grid, Weather
from karst.core.field.field import Field
from karst.core.landform import LANDFORMS

SIDE, STEPS = 1024, 2
LOW = np.array([-1600.0, -900.0])  # a mountainside


def bench_erosion() -> None:
    field = Field(LANDFORMS["alpine"]._replace(seed=7))
    heights = field.base_height(LOW + np.indices((SIDE, SIDE)).reshape(2, -1).T).reshape(SIDE, SIDE)
    grid, peer = Grid.from_heights(1.0, heights, np.ones(heights.shape)), RasterModelGrid((SIDE, SIDE))
    peer.add_field("topographic__elevation", heights.astype(float), at="node")
    routing = FlowAccumulator(peer, flow_director="D8")
    cutting = ErosionDeposition(peer, K=0.005, v_s=0.5, m_sp=0.5, n_sp=1.0)

    def landlab() -> None:
        for _ in range(STEPS):
            routing.run_one_step()
            cutting.run_one_step(1.0)

    ours, theirs, whole = timing.best_of(
        3,
        lambda: list(simulation.erode_grid(grid, Weather(), STEPS)),
        landlab,
        lambda: list(Erosion(field, LOW, LOW + SIDE, Weather()).steps()),
    )
    timing.row("Erosion of 1024² cells, one step", ours / STEPS, "Landlab, without rockfall", theirs / STEPS)
    timing.row("All of Erode on 1024² cells", whole, "One step of Landlab", theirs / STEPS)
