"""What the commands compute, each in a file or folder of its name. `summaries` serves them all."""
