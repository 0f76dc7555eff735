"""Turn a model's measured behaviour into examples to train on, and questions to test with."""
