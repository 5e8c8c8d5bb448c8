"""The benchmarks that need Blender."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
import building
import distance
import layers
import lighting
import sculpting

building.bench_box()
lighting.bench_views()
sculpting.bench_sculpting()
layers.bench_layers()
distance.bench_distance()
