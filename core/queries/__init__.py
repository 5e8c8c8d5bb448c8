"""Questions to a field that need no mesh: rays, heights, a first view and a thumbnail."""
