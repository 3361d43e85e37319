# From a study's sources to the text that models read.


rule fetch:
    output:
        data.downloads,
    log:
        layout.log("fetch/{pair}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **wiring.params("fetch"),
        mirrors=wiring.mirrors,
    shell:
        "{params.shortmt} fetch {params.arguments} --log {log} --mirror {params.mirrors}"


rule collect:
    input:
        data.downloads,
        wiring.local_files("collect"),
    output:
        [data.raw(split, side) for split in SPLITS for side in (*SIDES, "meta")],
        data.collected,
    log:
        layout.log("collect/{pair}"),
    benchmark:
        benchmark_of("collect/{pair}")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("collect"),
    params:
        **wiring.params("collect"),
    shell:
        "{params.shortmt} collect {params.arguments} --log {log}"


# With `prepare.shards` above 1, the next three rules do most of the work of `prepare`.


rule tokenize:
    input:
        rules.collect.output,
    output:
        temp(directory(data.tokenized_shard("{shard}"))),
    log:
        layout.log("tokenize/{pair}.{shard}"),
    benchmark:
        benchmark_of("tokenize/{pair}.{shard}")
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        **wiring.resources("tokenize"),
    params:
        **wiring.params("tokenize"),
    shell:
        "{params.shortmt} tokenize {params.arguments} --log {log} --threads {threads}"


rule learn:
    input:
        wiring.tokenized_shards,
    output:
        temp(directory(data.learned_from_shards)),
    log:
        layout.log("learn/{pair}"),
    benchmark:
        benchmark_of("learn/{pair}")
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        **wiring.resources("learn"),
    params:
        **wiring.params("learn"),
    shell:
        "{params.shortmt} learn {params.arguments} --log {log} --threads {threads}"


rule segment:
    input:
        data.tokenized_shard("{shard}"),
        data.learned_from_shards,
    output:
        temp(directory(data.segmented_shard("{shard}"))),
    log:
        layout.log("segment/{pair}.{shard}"),
    benchmark:
        benchmark_of("segment/{pair}.{shard}")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("segment"),
    params:
        **wiring.params("segment"),
    shell:
        "{params.shortmt} segment {params.arguments} --log {log}"


rule prepare:
    input:
        rules.collect.output,
        wiring.segmented_shards,
    output:
        [data.words(split, side) for split in SPLITS for side in SIDES],
        [data.subwords(split, side) for split in SPLITS for side in SIDES],
        [data.segments(split) for split in SPLITS],
        directory(data.learned),
        data.prepared,
    log:
        layout.log("prepare/{pair}"),
    benchmark:
        benchmark_of("prepare/{pair}")
    conda:
        ENVIRONMENT
    threads: study.resources.data_threads
    resources:
        **wiring.resources("prepare"),
    params:
        **wiring.params("prepare"),
    shell:
        "{params.shortmt} prepare {params.arguments} --log {log} --threads {threads}"


rule retrieve:
    input:
        rules.prepare.output,
    output:
        data.inputs("{view}", "{split}"),
        data.matches("{view}", "{split}"),
    log:
        layout.log("retrieve/{pair}.{view}.{split}"),
    benchmark:
        benchmark_of("retrieve/{pair}.{view}.{split}")
    wildcard_constraints:
        view=wiring.views_with_context(),
        split=one_of(SPLITS),
    group:
        wiring.group("retrieve")
    conda:
        ENVIRONMENT
    threads: wiring.retrieval_threads
    resources:
        **wiring.resources("retrieve"),
    params:
        **wiring.params("retrieve"),
    shell:
        "{params.shortmt} retrieve {params.arguments} --log {log} --threads {threads}"


rule fragments:
    input:
        rules.prepare.output,
    output:
        [data.with_variant("{variant}").fragments(side) for side in (*SIDES, "tsv")],
    log:
        layout.log("fragments/{pair}{variant}"),
    benchmark:
        benchmark_of("fragments/{pair}{variant}")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("fragments"),
    params:
        **wiring.params("fragments"),
    shell:
        "{params.shortmt} fragments {params.arguments} --log {log}"


rule binarize:
    input:
        wiring.training_text,
        [data.subwords(split, "tgt") for split in ("train", "dev")],
        data.segments("train"),
    output:
        directory(data.binary("{view}")),
    log:
        layout.log("binarize/{pair}.{view}"),
    benchmark:
        benchmark_of("binarize/{pair}.{view}")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("binarize"),
    params:
        **wiring.params("binarize"),
    shell:
        "{params.shortmt} binarize {params.arguments} --log {log}"
