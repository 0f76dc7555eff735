"""What a study keeps in its log folder: logs, the lock, replies and spend."""
