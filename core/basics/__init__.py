"""What all of the core builds on: errors, limits, compiling, threads, jobs, small maths and noise."""
