"""Tables in their owner's shape: how to convert one, and what to tell someone who has not."""
