"""The vocabulary that running and analysing share. It imports neither Inspect nor pandas."""
