"""The benchmarks that need Blender."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
import building
import distance
import layers
import lighting
import queries
import sculpting
import weather

building.bench_box(has_caves=True)
building.bench_box(has_caves=False)
lighting.bench_views()
sculpting.bench_sculpting()
layers.bench_layers()
distance.bench_distance()
queries.bench_queries()
queries.bench_torches()
weather.bench_weather()
