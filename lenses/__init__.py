"""The built-in briefs, checklists and profiles. Data only."""
