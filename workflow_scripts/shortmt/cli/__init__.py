"""The `shortmt` command. Each sub-command imports what it needs only once it runs."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from shortmt.cli import (
    check,
    clean,
    demo,
    diagnose,
    doctor,
    export,
    fetch,
    init,
    meta_evaluate,
    power,
    ratings,
    run,
    settings,
    setup,
    show,
    stage,
    status,
    trajectory,
    translate,
)
from shortmt.cli.arguments import Parser
from shortmt.errors import plainly
from shortmt.versions import __version__

COMMANDS = (
    *(diagnose, check, init, setup, demo, run, fetch, show, settings, translate, export),
    *(status, doctor, clean, trajectory, power, ratings, meta_evaluate, stage),
)
SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
OUR_FAULT = 3  # Python exits with 1 on a crash, but `--fail-on` uses 1 for a regression.
# At Python's default of 700, garbage collection takes a fifth of the time of large imports.
IMPORTS_GARBAGE = 100_000


class Terminated(BaseException):
    """Not a `KeyboardInterrupt`, which would also cancel a training that waits in SLURM's queue."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Raise `Terminated` on a signal, so that drafts are deleted and child processes ended."""
    process, on_leaving = os.getpid(), ExitStack()

    def unwind(number: int, _: object) -> None:
        if os.getpid() != process:  # A forked worker must leave its parent's files alone.
            os._exit(128 + number)
        if not isinstance(sys.exception(), Terminated):  # `timeout` sends its signal twice.
            from shortmt.processes import descendants, kill  # psutil would slow every start.

            on_leaving.callback(kill, descendants(process))  # Later, some lose their parents.
            raise Terminated(number)

    is_main = threading.current_thread() is threading.main_thread()
    # Under `nohup`, SIGHUP is ignored, and stays so.
    numbers = [n for n in SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    with on_leaving:
        for number in numbers:
            signal.signal(number, unwind)
            on_leaving.callback(signal.signal, number, signal.SIG_DFL)
        yield


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="shortmt", description="Find out why machine translation fails on short texts."
    )
    parser.add_argument("--version", action="version", version=f"shortmt {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in COMMANDS:
        module.add_commands(commands)
    # argparse would mix what follows `--` with the targets.
    end = words.index("--") if "--" in words and words[0] in ("run", "demo") else len(words)
    return parser.parse_args(words[:end], argparse.Namespace(passed_on=list(words[end + 1 :])))


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(IMPORTS_GARBAGE)
    # On its way out, Python would search every loaded library for garbage, for up to a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Some terminals cannot print every script.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        with unwinding_on_signals():
            code = int(arguments.command(arguments) or 0)
            sys.stdout.flush()  # On Python's way out, a full disk would get no plain message.
        return code
    except Terminated as terminated:
        return terminated.status
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if known := plainly(error):
            known.report()
            return 2
        traceback.print_exc()
        return OUR_FAULT
