# Compares the remedies on the Multi30k image captions (Elliott et al. 2016, 2017).
# The study takes up to three hours on two cores.
name: multi30k
description: >-
  Each model trains for four minutes on one core, and has not converged. Test is both test sets.
seeds: [1, 2, 3, 4, 5]
analyses: [sweep, calibration, uncertainty]

systems:
  - baseline
  - upsample
  - tm-train
  - temperature
  - fragments
  - thin
  - finetune
  - length-reward
  - mbr
  - {name: reward-ter, length_reward: ter}
  - {name: finetune-reward, base: finetune, length_reward: ter}
  - {name: finetune-reward-mbr, base: finetune, length_reward: ter, mbr: both}

sweep: {beams: [1, 10, 25], systems: [baseline]}
uncertainty: {systems: [baseline]}

pairs:
  en-de:
    train:
      source:
        url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/train.en.gz
        sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
      target:
        url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/train.de.gz
        sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    dev:
      source:
        url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/val.en.gz
        sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
      target:
        url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/val.de.gz
        sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    test:
      - name: test_2016_flickr
        source:
          url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2016_flickr.en.gz
          sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
        target:
          url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2016_flickr.de.gz
          sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
      - name: test_2017_flickr
        source:
          url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2017_flickr.en.gz
          sha256: 76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074
        target:
          url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2017_flickr.de.gz
          sha256: a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee

prepare: {merges: 4000}

model:
  encoder_layers: 2
  decoder_layers: 2
  width: 128
  feed_forward: 512
  heads: 4
  norm: pre
  dropout: 0
  attention_dropout: 0
  activation_dropout: 0

training:
  updates: 1200
  tokens_per_update: 1024
  batch_tokens: 512
  learning_rate: 0.004
  warmup: 300
  clip_norm: 1
  checkpoint_every: 300
  max_repeats: 10
