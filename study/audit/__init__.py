"""`selfknow audit`, `init` and `pool`: one model, on the user's evaluation or on ours."""
