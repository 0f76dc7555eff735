"""Inspect logs: `archive` opens one, `digest` sums it up, `reruns` picks, `rows` tabulates."""
