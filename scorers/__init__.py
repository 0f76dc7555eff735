"""From a reply to a trial: parsers, the follow-up turn, graders, and the metrics of a task."""
