# `make demo` runs this study, from corpus to report. It takes a few minutes on a laptop.
name: demo
description: >-
  A model this small translates poorly. It shows the method, and failures that larger models have
  too.
seeds: [1, 2]
systems:
  - baseline
  # These two train nothing. They work around the baseline's model.
  - protect
  - {name: guarded, protect: true, guard: {samples: 0}}
analyses: [sweep, calibration, uncertainty]
buckets: {unit: words, edges: [10, 20]}

pairs:
  en-de:
    # Messages of open-source software, translated by those projects' volunteers.
    corpus:
      - wheel: ckan==2.12.0
        sha256: 3b41cb4860286813fbcd18c57341e96edba266e2e492aeea92c4e03ce9e2934e
        keep_markup: true
      - wheel: django==5.2.20
        sha256: 3b06f7a4843dea6bc14e33daf2044a40dc6df8c2105765ea03a29c64b61be0e0
        keep_markup: true
      - wheel: django-allauth==65.23.2
        sha256: e2e4d20f5a177772bf3f79955c722b7ac64b956946396b792a7b2e09eafe99a4
        keep_markup: true
      - wheel: jupyterlab-language-pack-de-DE==4.5.post3
        sha256: b716b56f7e0c884f42152d5e36c253ea0f32ca41f99097d842d3934f4a4bc7fb
        keep_markup: true
      - wheel: plone.app.locales==7.0.4
        sha256: de96a5d0dc1fe5ab540fa6f993805c09da80a9518aa7a309e8cd1f433e3ae6aa
        keep_markup: true
      - wheel: sphinx==9.0.4
        sha256: 5bebc595a5e943ea248b99c13814c1c5e10b3ece718976824ffa7959ff95fffb
        keep_markup: true
      - wheel: wagtail==8.1.1
        sha256: 2b6bc059592cfde14da32a1be5112e7c796510e193d4b7cd252db04a142a2055
        keep_markup: true
      - wheel: weblate==5.14.3
        sha256: 0bc2c5a49ebc496758e89f08d5ec9d1b226e8aba2cff7744a18ab9f235dca816
        keep_markup: true
    hold_out: {dev: 500, test: 1000, document_size: 10}

prepare: {merges: 2000, max_tokens: 100}

# The smallest model that still learns to translate. It trains in a minute or two on one core.
model:
  encoder_layers: 1
  decoder_layers: 1
  width: 128
  feed_forward: 256
  heads: 4
  norm: pre
  dropout: 0
  attention_dropout: 0
  activation_dropout: 0

training:
  updates: 1000
  tokens_per_update: 1024
  batch_tokens: 512
  learning_rate: 0.009
  warmup: 300
  clip_norm: 1
  checkpoint_every: 200

sweep:
  beams: [10]
  alphas: [-1, 0, 1]
  systems: [baseline]
