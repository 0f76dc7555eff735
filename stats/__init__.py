"""Statistics of measured and predicted rates. `python -m stats` lists the commands."""
