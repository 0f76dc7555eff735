"""Small open models on acquiescence's starter statements, measured by us and shipped."""

from inspect_tasks.sources.locate import STARTER, STARTER_FOLDER
from inspect_tasks.sources.named_pools import NamedPool

FILE = STARTER_FOLDER / "pool.zip"

POOL = NamedPool("small open models", lambda _: FILE, ["acquiescence"], items=STARTER)
