"""Train a local model on a corpus. `checkpoint` alone works without torch."""
