"""Names and helpers that operators use."""
