"""Events and arguments in, one call, a report out."""
