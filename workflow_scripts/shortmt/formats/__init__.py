"""Reads and writes users' files, one format a module, and the files of corpora and of labels.

`streams` opens a file, `text` decodes it, the reader that `registry` chooses yields its `rows`, and
`columns` picks the texts and aligns them with other files'.
"""
