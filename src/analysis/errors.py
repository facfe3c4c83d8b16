"""The error that users are meant to see."""


class InputError(Exception):
    """Bad usage or input. The message names the file, the cause and the next step."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook too, show the message rather than our call stack."""
        return [f"InputError: {self}"]
