"""The `results/` tree that Blandfort and Pawar released with "Strangers to Themselves"."""
