"""Reply parsers, graders and the metrics that a task prints."""
