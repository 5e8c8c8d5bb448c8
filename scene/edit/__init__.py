"""Changes a terrain: its sculpt, its erosions and its list of layers."""
