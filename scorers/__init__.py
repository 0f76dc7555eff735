"""Reply parsers, graders and the metrics that a task prints."""

import protocol  # noqa: F401  (keeps old import paths working)
