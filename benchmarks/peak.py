"""peak.py FILE COMMAND...: runs the command, and writes its largest process's peak, in KiB."""

import os
import sys

_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as out:  # noqa: PTH123 (pathlib would take longer to load than the rest)
    out.write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
