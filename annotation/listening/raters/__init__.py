"""The admin's view of raters: recruiting, quality, exclusion, pay and erasure."""
