"""τ²: the subject serves an airline's customer."""
