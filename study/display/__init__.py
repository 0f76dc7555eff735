"""What plans, runs and freezes print."""
