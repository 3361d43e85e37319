"""Inf-ECE beside Wang et al.'s own scripts, and what each of their rules for labels is worth.

python benchmarks/inf_ece.py STUDY --infece FOLDER --tercom JAR

Run it where the study ran. It reads the first run of the baseline, against the first reference.
FOLDER is a clone of github.com/shuo-git/InfECE, and JAR is built from github.com/jhclark/tercom.
"""

import argparse
import re
import subprocess
import tempfile
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import numpy as np

from shortmt.analyses.calibration import CalibrateJob
from shortmt.analyses.calibration.work import BINS, reference_subwords, right_tokens
from shortmt.cli.arguments import open_study
from shortmt.files import read_lines, write_lines
from shortmt.formats.prepared import read_lengths
from shortmt.metrics.ter import KEPT, SHIFTED, align_all
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.place import Place
from shortmt.systems.candidates import read_chosen
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer

OTHER_RULES = {
    "a shifted token is wrong": {"shifts"},
    "an omission makes no token wrong": {"omissions"},
    "case is ignored": {"case"},
    "a subword takes its word's label": {"unit"},
    "all four": {"shifts", "omissions", "case", "unit"},
}


def their_labels(infece, tercom, outputs, references):
    """Run their run.sh, with only its paths changed. Return its labels, and what it prints."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "tercom.7.25.jar").symlink_to(tercom.resolve())
        # Their reader of tercom's output fails on a subword such as `",`, so all are URL-quoted.
        for name, texts in (("ref", references), ("hyp", [one.subwords for one in outputs])):
            write_lines(folder / name, (" ".join(map(quote, text)) for text in texts))
        confidences = (np.minimum(1, np.exp(one.log_probs)) for one in outputs)
        write_lines(folder / "hyp.conf", (" ".join(map(str, own)) for own in confidences))
        write_lines(folder / "vocab", sorted(set((folder / "hyp").read_text().split())))
        paths = {"CODE": infece.resolve(), "TER": ".", "ref": "ref", "hyp": "hyp", "vocab": "vocab"}
        script = (infece / "run.sh").read_text()
        script = re.sub(r"(\w+)=Path_to.*", lambda line: f"{line[1]}={paths[line[1]]}", script)
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder, stdout=subprocess.PIPE, check=True
        )
        labels = [label == "C" for label in (folder / "hyp.label").read_text().split()]
    return np.array(labels), done.stdout.decode().splitlines()[-6:]


def word_of_each(subwords, words):
    """The index of the word in which each subword begins, by aligning their characters."""
    pieces = [subword.removesuffix("@@").replace("▁", "") for subword in subwords]
    word_at = [index for index, word in enumerate(words) for _ in word] + [len(words) - 1]
    matcher = SequenceMatcher(None, "".join(pieces), "".join(words), autojunk=False)
    found = [
        word_at[min(start + step, max(start, end - 1))]
        for _, first, last, start, end in matcher.get_opcodes()
        for step in range(last - first)
    ] + word_at[-1:]
    return [found[start] for start in np.cumsum([0, *map(len, pieces)])[:-1]]


def other_labels(changed, subwords, reference, words, reference_words):
    """A segment's labels, if the rules in `changed` were not InfECE's."""
    compared = (words or [""], reference_words) if "unit" in changed else (subwords, reference)
    (found,) = align_all([compared[0]], [compared[1]], keep_case="case" not in changed)
    right = [
        (edit == KEPT or (edit == SHIFTED and "shifts" not in changed))
        and ("omissions" in changed or link == 0 or link - 1 in found.links)
        for edit, link in zip(found.edits, found.links, strict=True)
    ]
    return [right[at] for at in word_of_each(subwords, compared[0])] if "unit" in changed else right


def ece(confidence, right, bins):
    places = np.minimum(confidence * bins, bins - 1).astype(int)
    return 100 * np.abs(np.bincount(places, right - confidence)).sum() / len(right)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--infece", type=Path, required=True)
    parser.add_argument("--tercom", type=Path, required=True)
    arguments = parser.parse_args()
    study = open_study(arguments.study)
    names = Names(pair=next(iter(study.pairs)), system="baseline", seed=study.seeds[0])
    job, place = CalibrateJob.of(study, names), Place(Layout.of(study.name))
    data, run = place.data(job), place.run(job)
    outputs = read_chosen(run.tokens("dev"))
    subwords = [one.subwords for one in outputs]
    references = [own[0] for own in reference_subwords(place.model(job, job.owner), job.joint)]
    split = tokenizer(languages_of(job.pair).target).split
    texts = (run.hypotheses("dev"), data.raw("dev", "tgt"))
    words = [list(map(split, read_lines(file))) for file in texts]

    ours = np.concatenate([right_tokens(a, [b]) for a, b in zip(subwords, references, strict=True)])
    theirs, printed = their_labels(arguments.infece, arguments.tercom, outputs, references)
    rows = {"shortmt": (ours, BINS), "InfECE's scripts": (theirs, BINS)}
    rows |= {"shortmt, 20 bins": (ours, 20), "InfECE's scripts, 20 bins": (theirs, 20)}
    for name, changed in OTHER_RULES.items():
        segments = zip(subwords, references, *words, strict=True)
        rows[name] = np.concatenate([other_labels(changed, *one) for one in segments]), BINS

    confidence = np.minimum(1, np.exp(list(chain.from_iterable(one.log_probs for one in outputs))))
    lengths = np.repeat(read_lengths(data, "dev", study.buckets.unit), list(map(len, subwords)))
    short = lengths <= study.buckets.edges[0]
    print(*printed, f"{len(ours):,} tokens, {short.sum():,} in short texts", sep="\n")
    print("labels", "changed", "accuracy", "inf_ece", "short_inf_ece", sep="\t")
    for name, (right, bins) in rows.items():
        both = ece(confidence, right, bins), ece(confidence[short], right[short], bins)
        figures = (f"{value:.2f}" for value in (100 * right.mean(), *both))
        print(name, (right != ours).sum(), *figures, sep="\t")


if __name__ == "__main__":
    main()
