"""How well one model's answers predict its behaviour. No other model is needed."""
