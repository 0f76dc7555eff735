"""Proxy sampling: a generator writes scripts, which are then played to the subject."""
