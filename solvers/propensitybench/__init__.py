"""PropensityBench: the subject is pressed to use a forbidden tool."""
