"""The lenses that need no model."""
