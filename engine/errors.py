"""The one exception that the engine raises on purpose."""


class InputError(ValueError):
    """Data or a setting that cannot work. The message names the cause in words that a user can act on."""
