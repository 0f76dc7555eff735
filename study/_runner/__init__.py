"""Run jobs through Inspect, within the budget, storing each reply."""
