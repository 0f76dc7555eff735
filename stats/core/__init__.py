"""What every command builds on: a study's cells, their ceilings, and means over them."""
