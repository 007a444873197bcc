"""A time to an event: its curves and tests, a risk model, and how that is validated."""
