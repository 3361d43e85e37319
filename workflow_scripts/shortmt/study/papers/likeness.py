"""Says how a study's data, models and baseline compare with the papers'."""

from collections.abc import Iterator

import pandas as pd

from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.statistics import paper
from shortmt.statistics.paper import CORPORA, LSTM_PAIRS, PAPERS_SPLIT
from shortmt.text.buckets import ALL, Buckets
from shortmt.text.languages import languages_of
from shortmt.tsv import rows_where
from shortmt.wording import plural

NEAR = 0.1  # Cleaning differs, so a training set within this share counts as the paper's size.


def _is_near(pairs: int, published: int) -> bool:
    return abs(pairs - published) <= NEAR * published


def unlike(pair: str, corpus: pd.DataFrame, buckets: Buckets) -> str:
    """Say how a study's data differs from that of Wan et al., or nothing if its sizes are theirs.

    `pair` is one of the paper's, and `corpus` has its rows of that table.
    """
    if corpus.empty:
        return "the study has no data"
    whole, stated = corpus[corpus["bucket"] == ALL], CORPORA[languages_of(pair)]
    sizes = dict(zip(whole["split"], whole["segments"], strict=True))
    train, test = sizes.get("train", 0), sizes.get(PAPERS_SPLIT, sizes["test"])
    found = []
    if not _is_near(train, stated["Train"][0]):
        found.append(f"{train:,} training pairs against {stated['Train'][0] / 1e6:g}M")
    for name, size in (("Dev", sizes.get("dev", 0)), ("Test", test)):
        if size != stated[name][0]:
            found.append(f"{size:,} {name.lower()} segments against {stated[name][0]:,}")
    if (buckets.edges[0], buckets.unit) != (10, "subwords"):
        found.append(f"short texts of up to {buckets.edges[0]} {buckets.unit} against 10 subwords")
    return f"the study has {', '.join(found)}" if found else ""


def unlike_lstm(pair: str, train: int, layers: int, units: int) -> str:
    """Say how a probed model differs from Shi et al.'s, or nothing if its sizes are theirs."""
    is_alike = (languages_of(pair), layers, units) == (("en", "fr"), 2, 1000)
    if is_alike and _is_near(train, LSTM_PAIRS):
        return ""
    return f"has {train:,} pairs and {plural(layers, 'layer')} of {units:,} units"


def beside_the_paper(summary: pd.DataFrame, corpus: pd.DataFrame) -> Iterator[str]:
    """A sentence from one pair's rows of both tables, if the study has the paper's test set."""
    whole = summary[summary["bucket"] == ALL]
    published = whole[(whole["metric"] == TOKENIZED_BLEU) & whole["paper_mean"].notna()]
    for row in published.to_dict("records"):
        own = rows_where(whole, split=row["split"], system=row["system"])
        (sacre,) = own[own["metric"] == "bleu"]["mean"]
        languages = languages_of(row["pair"])
        kind = "tokenised, compound-split" if languages.target == "de" else "tokenised"
        sizes = rows_where(corpus, split="train", bucket=ALL)["segments"]
        yield (
            f"On {paper.WHOLE[languages][0]}, {row['system']} has sacreBLEU {sacre:.2f} and {kind} "
            f"BLEU {row['mean']:.2f}, and the study has {sizes.sum():,} training pairs. Wan et al. "
            f"report {row['paper_mean']:.2f} from {paper.CORPORA[languages]['Train'][0] / 1e6:g}M. "
            f"They do not say which BLEU that is; most likely it is the {kind} one."
        )
