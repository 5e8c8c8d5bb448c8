"""Plants and rocks: where they stand, and the simple models that Karst ships."""
