"""Judge a tuned model from its logs. Nothing here calls a model."""
