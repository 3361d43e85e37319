"""`config.yaml` itself, through every rule on the cluster, on small archives laid out like WMT's.

Each archive's address and members come from the catalogues of sacrebleu and mtdata.
"""

import io
import random
import re
import tarfile
from collections import defaultdict
from contextlib import closing

import pandas as pd
import pytest
import yaml
from on_cluster import OnCluster
from sacrebleu.dataset import DATASETS

from helpers import PATIENCE, ROOT, TOY_MODEL, jobs_in, toy_lines, write
from shortmt.corpus.sources import reader_of
from shortmt.files import checksum
from shortmt.study.plan import TABLES
from shortmt.study.sources import MtdataSet, file_name

pytestmark = pytest.mark.xdist_group("full")  # One process runs the study, once.

TRAIN_PART, HELD_OUT_PART = 100, 6


def texts(name, languages, size):
    chance = random.Random(name)
    sentences = [chance.choices(range(14), k=chance.choice([2, 4, 7, 13])) for _ in range(size)]
    return {language: toy_lines(language, sentences) for language in languages}


def sgml(lines, languages):
    yield '<srcset setid="made-up" srclang="any">'
    for start, language in zip((0, 3), languages, strict=True):
        yield f'<doc sysid="ref" docid="story{start}" genre="news" origlang="{language}">'
        yield "<p>"
        yield from (f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines[start:][:3], 1))
        yield from ("</p>", "</doc>")
    yield "</srcset>"


def members(pair, source, folder):
    """Each file that a source reads: the mapping that holds its checksum, its address, its name."""
    languages = pair.split("-")
    if "sacrebleu" in source:
        entry, made = DATASETS[source["sacrebleu"]], texts(source["name"], languages, HELD_OUT_PART)
        for member, language in zip(entry.langpairs[pair], languages, strict=True):
            assert member.endswith(f".{language}.sgm")
            yield source, entry.data[0], member, sgml(made[language], languages)
    elif "mtdata" in source:
        entry = reader_of(MtdataSet(**source), pair).entry
        made = texts(source["mtdata"], languages, TRAIN_PART)
        for member in entry.in_paths:
            yield source, entry.url, member, made[member.rpartition(".")[2]]
    else:
        made = texts(source["name"], languages, TRAIN_PART)
        for file, language in zip((source["source"], source["target"]), languages, strict=True):
            assert file.get("member", file.get("path")).endswith(f".{language}")
            if "path" in file:
                write(folder / file["path"], made[language])
            else:
                yield file, file["url"], file["member"], made[language]


def fill_mirror(study, folder):
    archives, holders = defaultdict(dict), defaultdict(list)
    for pair, section in study["pairs"].items():
        for source in (*section["train"], *section["dev"], *section["test"]):
            for holder, url, member, lines in members(pair, source, folder):
                archives[url][member] = "".join(f"{line}\n" for line in lines).encode()
                holders[url].append(holder)
    for number, (url, files) in enumerate(archives.items()):
        path = folder / "mirror" / str(number) / file_name(url)
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:gz") as archive:
            for member, content in files.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        for holder in holders[url]:
            holder["sha256"] = checksum(path)
    study["mirror"] = "mirror"


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wmt")
    study = yaml.safe_load((ROOT / "config.yaml").read_text())
    fill_mirror(study, folder)
    study |= {"seeds": [1], "statistics": {"resamples": 100}, "resources": {"data_threads": 1}}
    for system in ("upsample-tokens", "tm-pair", "tm-train"):  # test_systems.py runs these.
        study["systems"].remove(system)
    study["prepare"] |= {"merges": 200, "shards": 1}
    study["pairs"]["zh-en"]["prepare"]["shards"] = 2
    study["model"] |= TOY_MODEL | {"width": 16}
    study["training"] |= {"updates": 4, "tokens_per_update": 100, "checkpoint_every": 2}
    study["pairs"]["zh-en"]["training"]["updates"] = 6
    study["sweep"] = {"beams": [], "alphas": [0], "systems": ["baseline"]}
    study["uncertainty"]["passes"] = 2
    study["phrase_based"] |= {"max_train_pairs": 100, "max_tune_pairs": 4, "tune_rounds": 1}
    study["lstm"] |= {"width": 12, "epochs": 1}
    study["toy"] = {"seeds": [1], "epochs": 1, "strings": 100, "tested_up_to": 10}
    with closing(OnCluster(folder, study).edit_profile()) as space:
        # Both nodes are this one machine, which more jobs at once would only slow.
        space.start("all", "length", "--jobs", "4", "--retries", "0").ends(patience=4 * PATIENCE)
        space.ran = jobs_in(space.said.read_text())
        yield space


def test_it_reaches_its_report_with_no_job_failed_or_spread(full):
    jobs = full.jobs()
    assert {(job["state"], job["nodes"]) for job in jobs} == {("COMPLETED", "1")}
    assert {job["partition"] for job in jobs} == {"cpu", "gpu"} and full.layout.report.exists()
    assert len(jobs) < full.ran.total()
    print(f"{full.ran.total()} steps ran in {len(jobs)} SLURM jobs.")


def test_every_rule_runs_and_every_table_has_both_pairs(full):
    rules = set(re.findall(r"^(\w+)(?: \(.*)?$", full.snakemake("--list-rules"), re.MULTILINE))
    only_targets = {"downloads", "data", "train", "tables", "report"}
    on_request = {"figure", "adopt", "search_one", "translate", "translate_neural"}
    beyond_the_paper = {"obtain", "fragments", "propose", "fit_reward", "choose", "score_neural"}
    assert rules - full.ran.keys() == only_targets | on_request | beyond_the_paper
    assert full.table("remaining").empty  # Dev is too small to fit its probes on.
    for table in set(TABLES) - {"toy", "copying", "probe", "remaining", "rewards", "grid"}:
        assert set(full.table(table)["pair"]) == {"en-de", "zh-en"}
    assert set(full.table("quality")["system"]) == set(full.values["systems"])


def test_the_target_length_stands_apart(full):
    apart = pd.read_csv(full.layout.under("length/").table("claims"), sep="\t")
    tested = apart[apart["verdict"] != "not-run"]
    assert set(tested["pair"]) == {"en-fr"} and full.layout.under("length/").report.exists()
    assert set(tested["claim"]) == {"right-length", "toy-counter", "length-probe"}
    assert "en-fr" not in full.snakemake("-n", "--forceall")


def test_each_source_is_read_whole_and_in_the_pairs_direction(full):
    sizes = full.table("corpus").query("bucket == 'all'").set_index(["pair", "split"])["segments"]
    for pair, years in (("en-de", (2014, 2015, 2016)), ("zh-en", (2017, 2018, 2019, 2020))):
        assert sizes[pair, "train"] == 3 * TRAIN_PART
        assert [sizes[pair, f"test:newstest{y}"] for y in years] == [HELD_OUT_PART] * len(years)
        assert sizes[pair, "test:from-en"] == len(years) * HELD_OUT_PART / 2
        for side, language in zip(("src", "tgt"), pair.split("-"), strict=True):
            text = full.layout.data(pair).raw("train", side).read_text().lower()
            words = {one: toy_lines(one, [[0]])[0].lower() for one in ("en", "de", "zh")}
            assert [one for one, word in words.items() if word in text] == [language]
    assert sizes["en-de", "test-paper"] == 4 * HELD_OUT_PART
