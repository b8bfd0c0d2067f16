"""The admin's view of raters: progress, quality, exclusion, pay and erasure."""
