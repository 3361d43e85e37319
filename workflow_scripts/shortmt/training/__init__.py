"""Makes models, from settings and paths alone.

`corpus` collects and prepares text. `loop` trains, around the `Steps` of `fairseq` or of a
`pretrained` model, in each process of a `team`. `thot` builds a phrase-based system.
"""
