"""The one reader of texts: every layout that a list of items or transcripts comes in gives the same rows."""
