"""`diagnose --semantic`, beside the plain similarity of sentence-transformers."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from semantic_labels import SETS
from sklearn.metrics import roc_auc_score
from timing import SCALE, SHORTMT, agree, compare, public_data, run

from shortmt.files import write_lines
from shortmt.formats.labels.read import read_labels
from shortmt.metrics.semantic.encoders import ENCODERS

ENCODER = "small"
DOWNLOAD = """
import sys
from sentence_transformers import SentenceTransformer

SentenceTransformer(sys.argv[1], revision=sys.argv[2])
"""
PEER = """
import sys
from pathlib import Path
import numpy
from sentence_transformers import SentenceTransformer

name, revision, once, *files = sys.argv[1:]
model = SentenceTransformer(name, revision=revision, local_files_only=True)
sources, *systems = (Path(file).read_text("utf-8").splitlines() for file in files)
outputs = model.encode([text for own in systems for text in own])
n = len(systems)
sources = numpy.tile(model.encode(sources), (n, 1)) if once else model.encode(sources * n)
print(*model.similarity_pairwise(sources, outputs).tolist())
"""


def semantic(scratch: Path) -> None:
    """Every system's rated translations of some TED segments."""
    file, pair, references = SETS["TED En-De"]
    folder, name = file.split("/")
    table = read_labels(public_data(folder) / name, pair, references=references).table
    table = table[table["source"].isin(table["source"].unique()[: int(200 * SCALE)])]
    table, systems = table.sort_values(["system", "segment"]), sorted(set(table["system"]))
    for system, own in table.groupby("system"):
        write_lines(scratch / system, own["output"])
    write_lines(scratch / "source", own["source"])
    model = ENCODERS[ENCODER].repository, ENCODERS[ENCODER].revision
    run([sys.executable, "-c", DOWNLOAD, *model])  # Neither side is timed while it downloads.
    command = [*SHORTMT, "diagnose", "--pair", pair, "--source", "source", "--semantic", ENCODER]
    command += ["--out", "out", *(f"--system={system}={system}" for system in systems)]
    # Each cache starts empty, so only the last run finds any embeddings.
    caches = (["env", f"SHORTMT_CACHE={scratch / f'cache{n}'}"] for n in (1, 2, 3, 3))
    *cold, again = (run([*cache, *command], scratch) for cache in caches)
    ours = sorted(cold)[1]
    script = [sys.executable, "-c", PEER, *model]
    peer, sparing = (run([*script, once, "source", *systems], scratch) for once in ("", "once"))
    found = pd.read_csv(scratch / "out" / "segments.tsv", sep="\t").sort_values(["system", "line"])
    scores = found["similarity"], np.array(peer.output.split(), float)
    areas = [roc_auc_score(table["errors"] == 0, own) for own in scores]
    same = agree(
        abs(areas[0] - areas[1]) < 0.002,
        f"the same AUC for faultless translations, {areas[0]:.3f} and {areas[1]:.3f}",
    )
    distinct = len({*table["source"], *table["output"]})
    size = f"{len(table):,} translations with {distinct:,} distinct texts"
    compare("semantic", ours.seconds, peer.seconds, 5, f"{same}, on {size}")
    ratio = sparing.seconds / ours.seconds
    print(f"  a peer that embeds the source once for all: {sparing.seconds:.3g} s, {ratio:.3g}×")
    print(f"  with the embeddings in the cache: {again.seconds:.3g} s")
