"""Turn logs, tidy tables or the authors' release into the tables that `stats` reads."""
