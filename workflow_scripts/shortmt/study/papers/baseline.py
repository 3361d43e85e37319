"""The baseline's BLEU on a whole test set, beside that of Wan et al. (2022)."""

from collections.abc import Iterator

import pandas as pd

from shortmt.metrics.bleu_tokenized import TOKENIZED_BLEU
from shortmt.statistics import paper
from shortmt.text.buckets import ALL
from shortmt.text.languages import languages_of


def beside_the_paper(summary: pd.DataFrame, corpus: pd.DataFrame) -> Iterator[str]:
    """A sentence from one pair's rows of both tables, if the study has the paper's test set."""
    whole = summary[summary["bucket"] == ALL]
    published = whole[(whole["metric"] == TOKENIZED_BLEU) & whole["paper_mean"].notna()]
    for row in published.to_dict("records"):
        own = whole[(whole["split"] == row["split"]) & (whole["system"] == row["system"])]
        (sacre,) = own[own["metric"] == "bleu"]["mean"]
        languages = languages_of(row["pair"])
        kind = "tokenised, compound-split" if languages.target == "de" else "tokenised"
        sizes = corpus[(corpus["split"] == "train") & (corpus["bucket"] == ALL)]["segments"]
        yield (
            f"On {paper.WHOLE[languages][0]}, {row['system']} has sacreBLEU {sacre:.2f} and {kind} "
            f"BLEU {row['mean']:.2f}, and the study has {sizes.sum():,} training pairs. Wan et al. "
            f"report {row['paper_mean']:.2f} from {paper.CORPORA[languages]['Train'][0] / 1e6:g}M. "
            f"They do not say which BLEU that is; most likely it is the {kind} one."
        )
