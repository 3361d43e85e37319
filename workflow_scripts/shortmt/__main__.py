import gc
import sys

from shortmt.cli import main

if __name__ == "__main__":
    status = main()
    # On its way out, Python would search every loaded library for garbage, for up to a second.
    gc.freeze()
    sys.exit(status)
