"""When a model counts as stale."""

# A fleet's demand repeats by the week, so a model that lacks a whole week has missed a turn of it.
MAX_AGE_DAYS = 7
