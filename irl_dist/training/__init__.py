"""The stages of a training: ingest, rank, fit, trial and plan."""
