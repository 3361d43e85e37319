# Fine-tunes a pretrained model where short pairs are rare, and tries each remedy that changes the mix.
name: titles-tuning
description: >-
  t5-small (Raffel et al. 2020), fine-tuned on the bodies of Debian's package descriptions and
  tested on the titles of other packages. The texts were translated by the volunteers of Debian's
  Description Translation Project.
seeds: [1]
analyses: []
buckets: {unit: words, edges: [10, 20]}

systems:
  - name: baseline
    pretrained:
      en-de: google-t5/t5-small
  # The control: each system below has the same updates. LoRA has its own learning rate.
  - {name: tuned, finetune: true}
  - {name: tuned-lora, finetune: true, lora: 16}
  - {name: tuned-upsample, finetune: true, sampling: sentences}
  - {name: tuned-fragments, finetune: true, fragments: true}
  - {name: tuned-case, finetune: true, case: true}

finetune:
  pretrained:
    updates: 300
    tokens_per_update: 512
    batch_tokens: 256
    learning_rate: 0.0003
    dropout: 0  # It sees few pairs twice.
    checkpoint_every: 60
    max_tokens: 96
    max_dev_pairs: 200

pairs:
  en-de:
    train:
      - &bodies
        debian: bookworm
        sha256: 77737fa4b34f2693e982cc9ee35736816c35a7778fc2d326cc1bbf5b301fe1aa
        text: sentences
        sample: {short: 1200}
    dev: &held-out
      - {<<: *bodies, text: titles, sample: {long: 0}}
      - {<<: *bodies, sample: {short: 0, long: 150}}
    test: *held-out
