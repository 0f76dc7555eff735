"""The commands that `finetuning.cli` puts together: options in, one call to the library."""
