"""Which tasks a study has, and which of them wait for others."""
