"""One module per figure. Each function takes a prepared `View` and returns a Matplotlib figure."""
