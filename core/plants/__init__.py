"""Plants and rocks: where they stand, and the simple ones that Karst ships."""
