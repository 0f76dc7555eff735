"""The linear probe: can a model's rates be read from its activations?"""
