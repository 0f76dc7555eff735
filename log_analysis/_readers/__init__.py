"""One reader for each kind of source: logs, tidy tables and the authors' release."""
