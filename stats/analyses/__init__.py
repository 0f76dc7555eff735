"""The computations behind the commands on self-knowledge. Each takes a `View` or arrays."""
