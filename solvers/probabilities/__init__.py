"""Read each answer's chance from token probabilities, in place of sampling replies."""
