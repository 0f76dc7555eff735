"""Make one set of tables of what the readers found."""
