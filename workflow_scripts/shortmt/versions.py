"""The versions of all packages that can affect a result."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

__version__ = "0.1.0"

PACKAGES = (
    "ctranslate2",
    "fairseq",
    "jieba",
    "mtdata",
    "numba",
    "numpy",
    "pandas",
    "pyter3",
    "rapidfuzz",
    "sacrebleu",
    "sacremoses",
    "scipy",
    "sentencepiece",
    "sil-machine",
    "sil-thot",
    "snakemake",
    "subword-nmt",
    "torch",
    "transformers",
)


def versions() -> dict[str, str]:
    found = {"shortmt": __version__, "python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
