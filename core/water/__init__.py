"""The water's surface: the sea, rivers and lakes, and what flows from them into dug ground."""
