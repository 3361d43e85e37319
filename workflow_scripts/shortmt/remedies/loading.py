"""`load`: an exported folder, from Python."""

import os
from os import PathLike

from shortmt.remedies.named import Named, for_translating, remedies_named
from shortmt.systems.exported.system import ExportedSystem
from shortmt.systems.live.system import checked_spec


def load(
    folder: str | PathLike[str],
    *,
    trust: bool = False,
    threads: int | None = None,
    remedies: Named = (),
) -> ExportedSystem:
    """Open a folder that `shortmt export` wrote. Its method `translate` takes a list of strings.

    Args:
        folder: The folder, which is only read.
        trust: Let it run the command or function, or call the server, that it names.
        threads: For its model. By default, one for each core.
        remedies: More than the folder's own, as for `translate`. `protect` is added unless `none`
            is among them.

    Raises:
        UserError: If the folder is damaged, too new, or needs trust or a missing library.
    """
    spec = checked_spec(f"export:{os.fspath(folder)}", {"trust": trust or None})
    more = remedies_named(for_translating(remedies, False))
    return ExportedSystem(spec, spec.own_pair(), threads or os.cpu_count() or 1, more)
