"""The named pools. Each is one file here, which gives it its name and holds its `POOL`."""
