import autometrics  # noqa: F401  It makes the old paths of moved modules import.
