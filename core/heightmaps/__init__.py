"""Heights from files: reading them, mending them, storing them and laying them on the land."""
