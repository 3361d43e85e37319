# The study of Wan et al. (2022) at full size. It takes weeks of GPU time.
# docs/settings.md lists every key.
# The checksums of the training archives are taken from TensorFlow Datasets.
name: wmt
seeds: [1, 2, 3, 4, 5]
systems: [baseline, upsample, upsample-tokens, tm, tm-pair, tm-train, pbsmt]
analyses: [sweep, calibration, uncertainty, remaining, stopping]

pairs:
  en-de:
    expected_pairs: 4560000
    train:
      - mtdata: Statmt-europarl_wmt13-7-deu-eng
        sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
      - mtdata: Statmt-commoncrawl_wmt13-1-deu-eng
        sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
      - name: news-commentary
        source: &commentary9
          url: http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
          sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
          member: training/news-commentary-v9.de-en.en
        target:
          <<: *commentary9
          member: training/news-commentary-v9.de-en.de
    dev:
      - {name: newstest2013, sacrebleu: wmt13}
    test:
      - {name: newstest2014, sacrebleu: wmt14/full}
      - {name: newstest2015, sacrebleu: wmt15}
      - {name: newstest2016, sacrebleu: wmt16}
    # The paper's test set contains its dev set. Use this split only to compare with the paper.
    combined: {test-paper: [dev, test]}

  zh-en:
    # docs/papers.md says where the filters `clean` and `max_ratio` come from.
    expected_pairs: 20600000
    clean: {duplicates: true, wrong_script: true}
    train:
      - name: news-commentary
        source: &commentary12
          url: http://data.statmt.org/wmt17/translation-task/training-parallel-nc-v12.tgz
          sha256: 2b45f30ef1d550d302fd17dd3a5cbe19134ccc4c2cf50c2dae534aee600101a2
          member: training/news-commentary-v12.zh-en.zh
        target:
          <<: *commentary12
          member: training/news-commentary-v12.zh-en.en
      - name: united-nations
        source: &un
          url: https://storage.googleapis.com/tfds-data/downloads/uncorpus/UNv1.0.en-zh.tar.gz
          sha256: 6f9c6401d5f0a49b20661324570d99fb86822d82f974748a361e19b9b886dd49
          member: en-zh/UNv1.0.en-zh.zh
        target:
          <<: *un
          member: en-zh/UNv1.0.en-zh.en
      - name: cwmt
        source: &cwmt
          path: data/cwmt.zh
          obtain: >-
            The CWMT corpus needs a sign-up, linked from statmt.org/wmt17/translation-task.html.
            Join its parts into two aligned files, and give their paths here.
        target:
          <<: *cwmt
          path: data/cwmt.en
    dev:
      - {name: newsdev2017, sacrebleu: wmt17/dev}
    test:
      - {name: newstest2017, sacrebleu: wmt17}
      - {name: newstest2018, sacrebleu: wmt18}
      - {name: newstest2019, sacrebleu: wmt19}
      - {name: newstest2020, sacrebleu: wmt20}
    combined: {test-paper: [test]}
    prepare: {joint: false, max_ratio: 9, shards: 16}
    training: {updates: 200000}
    decoding: {beam: 10, alpha: 1.5}

  # This pair is used only by `snakemake length`.
  en-fr:
    expected_pairs: 12075604
    train:
      - name: selection
        source: &selection
          path: data/wmt14-selection.en
          obtain: >-
            Shi et al. train on 12,075,604 of WMT14's pairs, and do not say which. Give any
            selection of about that size here, as two aligned files of raw text.
        target:
          <<: *selection
          path: data/wmt14-selection.fr
    dev:
      - {name: newstest2012, sacrebleu: wmt12}
      - {name: newstest2013, sacrebleu: wmt13}
    test:
      - {name: newstest2014, sacrebleu: wmt14/full}
    decoding: {beam: 12, alpha: 1}

buckets: {edges: [10, 20, 30, 40, 50], unit: subwords}
prepare: {truecase: true, merges: 32000, joint: true, max_tokens: 256, shards: 4}

# Transformer-Base.
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  feed_forward: 2048
  heads: 8
  norm: post
  dropout: 0.1
  attention_dropout: 0.1
  activation_dropout: 0.1

training:
  updates: 150000
  tokens_per_update: 32768
  learning_rate: 0.0008
  warmup: 12000
  label_smoothing: 0.1
  adam_betas: [0.9, 0.98]
  checkpoint_every: 1000

decoding: {beam: 4, alpha: 0.6}

sweep:
  beams: [1, 4, 5, 10, 25, 100]
  alphas: [-1.0, -0.8, -0.6, -0.4, -0.2, 0.0, 0.2, 0.4, 0.6, 0.8, 1.0]

uncertainty: {dropout: 0.1, passes: 5}

# Retrieval for tm-train is exact, so its time grows with the memory: 20.6M queries take about 3
# core-hours with 100,000 entries, and 11 with a million. Both are extrapolated from the benchmark
# `memory`. Cutting a memory to a tenth leaves 44% of queries an equally good match.
memory: {max_entries: 100000}

# Thot, the phrase-based toolkit, cannot train on all of WMT. With its data capped, the claim
# `nmt-gain-small` is `not-run`. To test that claim, give Moses' output as the `hypotheses` of the
# system `pbsmt`. See docs/studies.md.
phrase_based: {max_train_pairs: 200000, max_tune_pairs: 1000}

# `snakemake length` runs the study of Shi et al. (2016) with these settings.
length: {pairs: [en-fr], systems: [lstm], seeds: [1], analyses: [toy, probe, stopping]}
lstm: {layers: 2, width: 1000, epochs: 8, batch: 128, learning_rate: 0.35, clip_norm: 5}

resources: {model_threads: 4}
