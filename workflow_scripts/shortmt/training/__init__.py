"""Makes models, from settings and paths alone.

`corpus` collects and prepares text. `loop` trains, around the `steps` of `fairseq` or of a
`pretrained` model, in each process of a `team`. `thot` builds a phrase-based system.
"""
