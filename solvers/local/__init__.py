"""`local/NAME_OR_FOLDER`: an Inspect provider for transformers models, made to read many prompts.

Importing it registers the provider. torch is imported when a model is first called.
"""

from selfknow.solvers.local._request import Source
from selfknow.solvers.local.provider import LocalAPI

__all__ = ["LocalAPI", "Source"]
