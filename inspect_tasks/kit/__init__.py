"""What a task file imports: its arguments, cases, the builder and the catalogue."""
