"""Feeds and updates a Transformer or an LSTM of fairseq."""
