"""The results that the two papers report."""

from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.text.buckets import Buckets
from shortmt.text.languages import languages_of

# The split that is set beside the paper's test set.
PAPERS_SPLIT = "test-paper"
# Wan et al. (2022), tables 3 and 4, on short texts: mean and sd of five seeds. The paper does
# not name its BLEU. It tokenises with Moses and trains with fairseq, whose BLEU is on tokens.
RESULTS = {
    ("en", "de"): {
        "baseline": {TOKENIZED_BLEU: (30.51, 0.17), "ter": (54.17, 0.16)},
        "upsample": {TOKENIZED_BLEU: (32.13, 0.19), "ter": (51.26, 0.15)},
        "tm": {TOKENIZED_BLEU: (31.41, 0.20), "ter": (53.24, 0.16)},
    },
    ("zh", "en"): {
        "baseline": {TOKENIZED_BLEU: (19.49, 0.13), "ter": (65.71, 0.21)},
        "upsample": {TOKENIZED_BLEU: (20.44, 0.14), "ter": (63.14, 0.18)},
        "tm": {TOKENIZED_BLEU: (20.16, 0.20), "ter": (63.76, 0.24)},
    },
}
# Its section 4.3: the baseline's BLEU on one whole test set.
WHOLE = {("en", "de"): ("newstest2014", 28.01), ("zh", "en"): ("newstest2017", 24.27)}
# Tables 3 and 4's human scores. The text does not say of which pair they are.
HUMAN = {"baseline": 2.58, "upsample": 3.11, "tm": 2.92}
# Its table 2: sentences, and source subwords.
CORPORA = {
    ("en", "de"): {
        "Train": (4_560_000, 132_000_000),
        "Dev": (3_000, 74_957),
        "Test": (11_171, 286_290),
        "ST": (1_273, 9_807),
    },
    ("zh", "en"): {
        "Train": (20_600_000, 485_000_000),
        "Dev": (2_002, 56_374),
        "Test": (9_982, 302_077),
        "ST": (717, 5_418),
    },
}


def results(pair: str, buckets: Buckets) -> dict[str, dict[str, tuple[float, float]]]:
    """Return the paper's (mean, sd) by system and metric, if the pair and short bucket match."""
    return RESULTS.get(languages_of(pair), {}) if buckets.edges[0] == 10 else {}


# Shi et al. (2016), section 3 and table 1: in-sample R², by layer and way of choosing ten cells.
PROBE = {
    **{(1, "all"): 0.990, (1, "single"): 0.868, (1, "greedy"): 0.968, (1, "beam"): 0.969},
    **{(2, "all"): 0.981, (2, "single"): 0.947, (2, "greedy"): 0.957, (2, "beam"): 0.958},
}
# Shi et al. (2016), table 2: the best sets of cells in the second layer, with their R².
SUBSETS = {
    (109,): 0.894,
    (334, 109): 0.936,
    (334, 442, 109): 0.942,
    (334, 442, 109, 53): 0.947,
    (334, 442, 109, 53, 46): 0.951,
    (334, 442, 109, 53, 46, 928): 0.953,
    (334, 442, 109, 53, 46, 433, 663): 0.955,
}
LSTM_PAIRS = 12_075_604
