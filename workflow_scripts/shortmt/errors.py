"""`UserError`, for problems that the user can fix, and helpers for its messages."""

import errno
import sys
from collections.abc import Iterable
from difflib import get_close_matches

CURES = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], "Free some space"),
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f)",
    errno.EMFILE: "Raise the limit on open files (ulimit -n)",
    errno.ENAMETOOLONG: "Choose a shorter name",
    **dict.fromkeys([errno.EACCES, errno.EROFS, errno.ELOOP], "Mend that"),
    # A file where a folder must be, or the reverse.
    **dict.fromkeys([errno.EEXIST, errno.ENOTDIR, errno.EISDIR], "Mend that"),
}


MARK = "shortmt: "


class UserError(Exception):
    """A problem that the user can fix. Its message says where the problem is and how to fix it."""

    def report(self) -> None:
        # Every line is marked, so that `shortmt run` can pick it out of Snakemake's output.
        for line in str(self).splitlines():
            print(f"{MARK}{line}", file=sys.stderr)


def reported_in(lines: Iterable[str]) -> list[str]:
    """The messages that `UserError.report` has printed among another process's output."""
    return [line.removeprefix(MARK) for line in lines if line.startswith(MARK)]


def plainly(error: BaseException) -> UserError | None:
    """Convert an error that the user can fix to a `UserError`. Return None for any other."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.errno and (cure := CURES.get(error.errno)):
        place = error.filename or "a file"
        return UserError(f"Cannot use {place}: {error.strerror}. {cure}, and run again.")
    if isinstance(error, MemoryError):
        return UserError("There is too little memory. Give shortmt more, or split the input.")
    return None


def suggest(wrong: object, valid: Iterable[str]) -> str:
    """Name the valid choice nearest to `wrong`, and list the rest if there are few."""
    choices = list(valid)
    if not choices:
        return "There is nothing to choose from."
    nearest = get_close_matches(str(wrong), choices, n=1, cutoff=0)[0]
    listed = f" Valid here: {', '.join(choices)}." if 1 < len(choices) <= 20 else ""
    return f"Did you mean '{nearest}'?{listed}"
