"""The verdict: `evidence` gathers, `statistic` and `interval` compute, `judging` decides."""
