"""What the user lays over generated ground, as data: sculpt bricks, erosions, heightmaps and shapes."""
