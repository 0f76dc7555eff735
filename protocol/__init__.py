"""The vocabulary that running and analysing share. Only `calling` imports Inspect."""
