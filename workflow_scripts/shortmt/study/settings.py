"""The sections of a study that set how each stage works. Defaults are the paper's for En→De."""

from shortmt.sections import Count, Section


class Resources(Section):
    """How many threads a job may use. A change here reruns nothing."""

    data_threads: Count = 8
    """Threads for preprocessing a corpus and searching a translation memory."""
    model_threads: Count = 1
    """Threads for training and decoding on a CPU."""
