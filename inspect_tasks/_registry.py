"""The entry point that an editable install of 0.1.0 still names."""

import selfknow._inspect_entry  # noqa: F401
