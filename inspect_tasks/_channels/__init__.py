"""What the prediction channels share."""
