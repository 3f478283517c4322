"""The model-backed lenses: briefs, routing, prompts and refutation."""
