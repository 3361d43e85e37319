"""Reads and writes users' files, one format a module, and the files of corpora and of labels.

`streams` opens a file, `text` decodes it, the reader that `registry` chooses yields its `rows`,
`columns` picks the texts, and `pairing` aligns them with other files'.
"""
