# The paper's study on real titles: train on the bodies of Debian's package descriptions, and test
# on the titles of other packages.
name: titles
description: >-
  Debian's package descriptions, translated by the volunteers of its Description Translation
  Project. No model has seen a title. The short texts of dev and test are titles, and the longer
  ones are sentences from the same packages' bodies.
seeds: [1]
systems: [baseline, upsample, tm, pbsmt]
analyses: [sweep, calibration, uncertainty]

# With a vocabulary this small, subwords would count a title with one rare name as long.
buckets: {unit: words}

pairs:
  en-de:
    train:
      - &bodies
        debian: bookworm
        sha256: 77737fa4b34f2693e982cc9ee35736816c35a7778fc2d326cc1bbf5b301fe1aa
        text: sentences
        # Most short pairs are the items of feature lists. With all of them, short would not be rare.
        sample: {short: 1200}
    dev: &held-out
      - {<<: *bodies, text: titles, sample: {long: 0}}
      - {<<: *bodies, sample: {short: 0}}
    test: *held-out

prepare: {merges: 4000, max_tokens: 150}

model:
  encoder_layers: 2
  decoder_layers: 2
  width: 128
  feed_forward: 512
  heads: 4
  norm: pre
  dropout: 0.1
  attention_dropout: 0
  activation_dropout: 0

training:
  updates: 20000
  tokens_per_update: 2048
  batch_tokens: 1024
  learning_rate: 0.005
  warmup: 400
  clip_norm: 1
  checkpoint_every: 400
  patience: 3
  average: 3
  max_repeats: 10

sweep: {beams: [1, 4, 10, 25], systems: [baseline]}
