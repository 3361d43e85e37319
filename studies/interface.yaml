# Tries the remedies on a pretrained model, with real interface strings and titles.
# It takes about 20 minutes on two cores.
name: interface
description: >-
  t5-small (Raffel et al. 2020) on the messages of open-source software and on Debian's package
  titles, translated by those projects' volunteers.
seeds: [1]
analyses: []
buckets: {unit: words, edges: [10, 20]}

systems:
  - name: baseline
    pretrained:
      en-de: google-t5/t5-small
  - protect
  - {name: normalise, protect: true, normalise: true}
  # Each of the next four adds one remedy to `normalise`.
  - {name: context, base: normalise, in_context: true}
  - {name: contrastive, base: normalise, contrastive: {weight: 0.7}}  # As in its paper.
  - {name: guard, base: normalise, guard: true, grid: {guard.encoder: [none, small]}}
  - {name: lookup, base: normalise, lookup: true}
  - {name: protect-guard, base: protect, guard: true}
  - {name: tuned, finetune: true, protect: true, normalise: true}
  - {name: tuned-guard, base: tuned, guard: true}
  - {name: tuned-lookup, base: tuned, guard: true, lookup: true}

finetune:
  pretrained:
    updates: 600
    tokens_per_update: 512
    batch_tokens: 256
    learning_rate: 0.0003
    dropout: 0  # It sees less than half of the pairs, and each only once.
    checkpoint_every: 100
    max_tokens: 96
    max_dev_pairs: 200

pairs:
  en-de:
    # No project and no Debian source package is in two splits. A string such as "Cancel" may be.
    disjoint: false
    train:
      - &libreoffice
        libreoffice: bookworm
        sha256: &bookworm 77737fa4b34f2693e982cc9ee35736816c35a7778fc2d326cc1bbf5b301fe1aa
        text: interface
        keep_markup: true
      - {<<: *libreoffice, text: help, keep_markup: false, sample: {short: 0, long: 3000}}
      - wheel: ckan==2.12.0
        sha256: 3b41cb4860286813fbcd18c57341e96edba266e2e492aeea92c4e03ce9e2934e
        keep_markup: true
      - wheel: django-allauth==65.23.2
        sha256: e2e4d20f5a177772bf3f79955c722b7ac64b956946396b792a7b2e09eafe99a4
        keep_markup: true
      - wheel: plone.app.locales==7.0.4
        sha256: de96a5d0dc1fe5ab540fa6f993805c09da80a9518aa7a309e8cd1f433e3ae6aa
        keep_markup: true
      - &titles {debian: bookworm, sha256: *bookworm, text: titles}
      - {<<: *titles, text: paragraphs, sample: {short: 0, long: 3000}}
    dev:
      - wheel: django==5.2.20
        sha256: 3b06f7a4843dea6bc14e33daf2044a40dc6df8c2105765ea03a29c64b61be0e0
        <<: &strings {name: interface, keep_markup: true}
        sample: {short: 190, long: 20}
      - wheel: wagtail==8.1.1
        sha256: 2b6bc059592cfde14da32a1be5112e7c796510e193d4b7cd252db04a142a2055
        <<: *strings
        sample: {short: 190, long: 20}
      - {<<: *titles, sample: {short: 150, long: 0}}
      - {<<: *titles, text: paragraphs, sample: {short: 0, long: 40}}
    test:
      - wheel: weblate==5.14.3
        sha256: 0bc2c5a49ebc496758e89f08d5ec9d1b226e8aba2cff7744a18ab9f235dca816
        <<: *strings
        sample: {short: 300, long: 50}
      - wheel: jupyterlab-language-pack-de-DE==4.5.post3
        sha256: b716b56f7e0c884f42152d5e36c253ea0f32ca41f99097d842d3934f4a4bc7fb
        <<: *strings
        sample: {short: 250, long: 25}
      - wheel: sphinx==9.0.4
        sha256: 5bebc595a5e943ea248b99c13814c1c5e10b3ece718976824ffa7959ff95fffb
        <<: *strings
        sample: {short: 150, long: 25}
      - {<<: *titles, sample: {short: 300, long: 0}}
      - {<<: *titles, text: paragraphs, sample: {short: 0, long: 100}}
