"""Collates training batches with vectorised NumPy operations.

fairseq's collater makes a dozen tensors for each pair, which takes about as long as a GPU needs to
train on the pair.
"""

from typing import Any

import numpy as np
import torch

from shortmt.remedies.mix import Indices


def _padded(texts: Any, indices: Indices, pad: int, left: bool) -> torch.Tensor:
    """`texts` is one of fairseq's memory-mapped datasets."""
    tokens = np.frombuffer(texts._bin_buffer, texts._index.dtype)
    sizes = texts.sizes[indices, None]
    places = np.arange(sizes.max()) - (sizes.max() - sizes) * left
    inside = (places >= 0) & (places < sizes)
    starts = texts._index._pointers[indices, None] // tokens.itemsize
    rows = np.full(inside.shape, pad, np.int64)
    rows[inside] = tokens[(starts + places)[inside]]
    return torch.from_numpy(rows)


def collate(pairs: Any, indices: Indices) -> dict[str, Any]:
    """Return the same batch as `pairs.collater` would, where `pairs` is a `LanguagePairDataset`."""
    pad = pairs.src_dict.pad()
    source = _padded(pairs.src, indices, pad, left=True)
    lengths, order = source.ne(pad).sum(1).sort(descending=True)
    ordered = indices[order.numpy()]
    target = _padded(pairs.tgt, ordered, pad, left=False)
    # The decoder's input is the target with its end-of-sentence token moved to the front.
    fed = target.clone()
    fed[np.arange(len(fed)), pairs.tgt_sizes[ordered].astype(np.int64) - 1] = pad
    fed = fed.roll(1, dims=1)
    fed[:, 0] = pairs.eos
    inputs = {"src_tokens": source[order], "src_lengths": lengths, "prev_output_tokens": fed}
    return {
        "id": torch.from_numpy(ordered.astype(np.int64)),
        "nsentences": len(indices),
        "ntokens": int(target.ne(pad).sum()),
        "net_input": inputs,
        "target": target,
    }
