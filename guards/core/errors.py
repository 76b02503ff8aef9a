"""An exception means that Warrant could not judge. A refusal is a verdict, not an error."""


class WarrantError(Exception):
    """One lower-case line that names the input and the remedy, with a stable code."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class InputError(WarrantError):
    """Something that the user typed or handed over cannot be used."""

    code = "bad_input"


class UnavailableError(WarrantError):
    """An outside service failed, or answered with something unusable."""

    code = "unavailable"
