"""`config.yaml` itself, through every rule on the cluster, on small archives laid out like WMT's.

Each archive's address and members come from the catalogues of sacrebleu and mtdata. Its text is
news from NTREX where that is at hand, and is otherwise made up.
"""

import copy
import io
import random
import re
import tarfile
import warnings
from collections import defaultdict
from contextlib import closing
from functools import cache
from itertools import islice

import pandas as pd
import pytest
import yaml
from on_cluster import OnCluster, megabytes
from sacrebleu.dataset import DATASETS

from helpers import PATIENCE, ROOT, TOY_MODEL, Workspace, jobs_in, public_data, toy_lines, write
from shortmt.files import checksum, read_lines
from shortmt.formats.corpora.readers import reader_of
from shortmt.formats.corpora.settings import MtdataSet, file_name
from shortmt.study.cluster import costs
from shortmt.study.cluster.attempts import benchmark_beside
from shortmt.study.cluster.costs import LOCAL
from shortmt.study.cluster.slurm import ask
from shortmt.study.health.pending import pending_jobs
from shortmt.study.health.status import peak_of
from shortmt.study.needs import TABLES
from shortmt.study.schema.load import validate

pytestmark = pytest.mark.xdist_group("full")  # One process runs the study, once.

TRAIN_PART, HELD_OUT_PART = 500, 12
NTREX = {"en": "src.eng", "de": "ref.deu", "fr": "ref.fra", "zh": "ref.zho-CN"}


def made_up():
    chance = random.Random(0)
    drawn = (chance.choices(range(14), k=chance.choice([2, 4, 7, 13])) for _ in range(3000))
    sentences = list(dict.fromkeys(map(tuple, drawn)))
    return [toy_lines(language, sentences) for language in NTREX]


@cache
def parallel_text():
    """A row for each sentence, with its text in each language."""
    try:
        sides = [read_lines(public_data("ntrex") / f"newstest2019-{n}.txt") for n in NTREX.values()]
    except pytest.skip.Exception as reason:
        warnings.warn(f"The full study runs on made-up text, since {reason}", stacklevel=1)
        sides = made_up()
    rows = [
        {language: " ".join(text.split()) for language, text in zip(NTREX, row, strict=True)}
        for row in zip(*sides, strict=True)
    ]
    return [row for row in rows if not re.search("[<>&]", "".join(row.values()))]  # For SGML.


def texts(rows, languages, size):
    taken = list(islice(rows, size))
    return {language: [row[language] for row in taken] for language in languages}


def sgml(lines, languages):
    yield '<srcset setid="made-up" srclang="any">'
    half = len(lines) // 2
    for start, language in zip((0, half), languages, strict=True):
        yield f'<doc sysid="ref" docid="story{start}" genre="news" origlang="{language}">'
        yield "<p>"
        yield from (f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines[start:][:half], 1))
        yield from ("</p>", "</doc>")
    yield "</srcset>"


def members(pair, source, rows, folder):
    """Each file that a source reads: the mapping that holds its checksum, its address, its name."""
    languages = pair.split("-")
    if "sacrebleu" in source:
        entry, made = DATASETS[source["sacrebleu"]], texts(rows, languages, HELD_OUT_PART)
        for member, language in zip(entry.langpairs[pair], languages, strict=True):
            assert member.endswith(f".{language}.sgm")
            yield source, entry.data[0], member, sgml(made[language], languages)
    elif "mtdata" in source:
        entry = reader_of(MtdataSet(**source), pair).entry
        made = texts(rows, languages, TRAIN_PART)
        for member in entry.in_paths:
            yield source, entry.url, member, made[member.rpartition(".")[2]]
    else:
        made = texts(rows, languages, TRAIN_PART)
        for file, language in zip((source["source"], source["target"]), languages, strict=True):
            assert file.get("member", file.get("path")).endswith(f".{language}")
            if "path" in file:
                write(folder / file["path"], made[language])
            else:
                yield file, file["url"], file["member"], made[language]


def fill_mirror(study, folder):
    archives, holders = defaultdict(dict), defaultdict(list)
    # Pairs share a test set's English file, so each set has the same sentences in every pair.
    from_the_end = reversed(parallel_text())
    held_out = defaultdict(lambda: list(islice(from_the_end, HELD_OUT_PART)))
    for pair, section in study["pairs"].items():
        rows = iter(parallel_text())  # Each source takes the next sentences, so none shares any.
        del section["expected_pairs"]
        for source in (*section["train"], *section["dev"], *section["test"]):
            own = held_out[source["sacrebleu"]] if "sacrebleu" in source else rows
            for holder, url, member, lines in members(pair, source, own, folder):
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
    study["prepare"] |= {"merges": 1000, "shards": 1}
    study["pairs"]["zh-en"]["prepare"]["shards"] = 2
    study["model"] |= TOY_MODEL | {"width": 16}
    study["training"] |= {
        "updates": 20,
        "tokens_per_update": 400,
        "checkpoint_every": 10,
        "warmup": 4,
    }
    study["pairs"]["zh-en"]["training"]["updates"] = 30
    # Upsampling changes only the weights, and `tm` reads less than `tm-pair`.
    analysed = ["baseline", "tm-pair", "tm-train"]
    study["sweep"] = {"beams": [], "alphas": [0], "systems": analysed}
    study["uncertainty"] |= {"passes": 2, "systems": list(analysed)}
    study["phrase_based"] |= {"max_train_pairs": 100, "max_tune_pairs": 4, "tune_rounds": 1}
    study["lstm"] |= {"width": 12, "epochs": 1}
    study["toy"] = {"seeds": [1], "epochs": 1, "strings": 100, "tested_up_to": 10}
    with closing(OnCluster(folder, study).edit_profile()) as space:
        # Both nodes are this one machine, which more jobs at once would only slow.
        space.start("all", "length", "--jobs", "4").ends(patience=4 * PATIENCE)
        space.ran = jobs_in(space.said.read_text())
        yield space


def test_it_reaches_its_report_with_no_job_killed_retried_or_spread(full):
    assert "Trying to restart" not in full.said.read_text()
    jobs = full.jobs()
    assert {(job["state"], job["nodes"]) for job in jobs} == {("COMPLETED", "1")}
    assert {job["partition"] for job in jobs} == {"cpu", "gpu"} and full.layout.report.exists()
    assert len(jobs) < full.ran.total()
    print(f"{full.ran.total()} steps ran in {len(jobs)} SLURM jobs.")


def test_no_slurm_job_came_near_its_memory(full):
    """By SLURM's own count, which includes the Snakemake that runs inside each job."""
    asked = {job["id"]: megabytes(job["memory"]) for job in full.jobs()}
    steps = ",".join(f"{job}.batch" for job in asked)
    listed = ask("sacct", "-nP", f"--jobs={steps}", "--format=JobID,MaxRSS").split()
    used = dict(line.split(".batch|") for line in listed if ".batch|" in line)
    assert used.keys() == asked.keys()
    shares = {job: megabytes(used[job]) / asked[job] for job in asked}
    assert min(shares.values()) > 0 and max(shares.values()) < 1 / costs.MEMORY_MARGIN, shares


def test_each_steps_peak_is_within_its_own_estimate_and_status_shows_both(full, monkeypatch):
    """A batched job gets its largest step's request, which could hide a smaller one's fault."""
    monkeypatch.chdir(full.folder)
    study, said = validate(full.values), full.shortmt("status").stdout
    planned = pending_jobs(full.command("all", "length", "--forceall"))
    heavy = [job for job in planned if job.stage not in LOCAL]
    assert len(heavy) == full.ran.total() - sum(full.ran[n] for n in ("fetch", "all", "length"))
    for job in heavy:
        peak, expected = peak_of(job.log), costs.cost(study, job.stage, job.wildcards)
        assert benchmark_beside(job.log).is_file(), job
        assert peak.megabytes < expected.megabytes - costs.SNAKEMAKE_MEGABYTES, job
        own = costs.request(expected, job.stage, 1)["mem_mb"]
        # A job that runs a model is its group's largest, and is sized once the corpus is counted.
        assert peak.requested == own if job.stage in costs.ON_GPU else peak.requested >= own, job
        assert re.search(rf"^ *{job.stage} +\d+ +[\d,]+ MB +[\d,]+ MB$", said, re.MULTILINE)
    assert "Nothing is left to do" in said and "Warning" not in said
    print(said)


@pytest.mark.parametrize(
    ("edit", "planned"),
    [
        ("updates", "6 to train further"),
        ("batch_tokens", None),
        ("dev", "6 to choose again among their checkpoints, 1 to train from the start"),
        ("name", "2 to reuse"),
        ("patience", None),
        ("test", "7 to reuse"),
    ],
)
def test_no_edit_plans_a_neural_training_from_the_start(full, edit, planned):
    """The one model that a change to dev trains again is the phrase-based, which is tuned on it."""
    space = Workspace(full.folder, copy.deepcopy(full.values))
    study, pair = space.values, space.values["pairs"]["en-de"]
    if edit in ("dev", "test"):
        pair[edit] = [*pair[edit], *study["pairs"]["en-de"]["test" if edit == "dev" else "dev"][:1]]
    elif edit == "name":
        study["systems"][study["systems"].index("tm")] = {"name": "memory", "context": "source"}
    else:
        study["training"][edit] = {"updates": 40, "batch_tokens": 100, "patience": 5}[edit]
    said = space.snakemake("train", "-n", "--profile", full.profile)
    found = re.search(r"^Models: (.*)\.$", said, re.MULTILINE)
    assert (found and found[1]) == planned


def test_every_rule_runs_and_every_table_has_both_pairs(full):
    rules = set(re.findall(r"^(\w+)(?: \(.*)?$", full.snakemake("--list-rules"), re.MULTILINE))
    only_targets = {"downloads", "data", "train", "tables", "report"}
    on_request = {"figure", "adopt", "search_one", "translate", "translate_neural"}
    beyond_the_paper = {"obtain", "fragments", "propose", "fit_reward", "choose", "score_neural"}
    after_an_edit = {"reuse_model", "rescore_model", "reuse_phrase_model"}
    assert rules - full.ran.keys() == only_targets | on_request | beyond_the_paper | after_an_edit
    assert full.table("remaining").empty  # Dev is too small to fit its probes on.
    for table in set(TABLES) - {"toy", "copying", "probe", "remaining", "rewards", "grid"}:
        assert set(full.table(table)["pair"]) == {"en-de", "zh-en"}
    papers = yaml.safe_load((ROOT / "config.yaml").read_text())["systems"]
    run = set(full.table("quality")[["pair", "system"]].itertuples(index=False, name=None))
    assert run == {(pair, system) for pair in ("en-de", "zh-en") for system in papers}


def test_the_target_length_stands_apart(full):
    apart = pd.read_csv(full.layout.under("length/").table("claims"), sep="\t")
    tested = apart[apart["verdict"] != "not-run"]
    assert set(tested["pair"]) == {"en-fr"} and full.layout.under("length/").report.exists()
    assert set(tested["claim"]) == {"right-length", "toy-counter", "length-probe"}
    assert "en-fr" not in full.snakemake("-n", "--forceall")


def test_each_source_is_read_whole_and_in_the_pairs_direction(full):
    sizes = full.table("corpus").query("bucket == 'all'").set_index(["pair", "split"])["segments"]
    for pair, years in (("en-de", (2014, 2015, 2016)), ("zh-en", (2017, 2018, 2019, 2020))):
        facts = full.table("preparation").query("pair == @pair").set_index("fact")["segments"]
        dropped = facts[facts.index.str.startswith("dropped-")].sum()
        assert sizes[pair, "train"] + dropped == 3 * TRAIN_PART and dropped < TRAIN_PART
        assert [sizes[pair, f"test:newstest{y}"] for y in years] == [HELD_OUT_PART] * len(years)
        assert sizes[pair, "test:from-en"] == len(years) * HELD_OUT_PART / 2
        for side, language in zip(("src", "tgt"), pair.split("-"), strict=True):
            lines = set(read_lines(full.layout.data(pair).raw("train", side)))
            shared = {one: len(lines & {row[one] for row in parallel_text()}) for one in NTREX}
            assert [one for one in NTREX if shared[one] > len(lines) / 2] == [language]
    assert sizes["en-de", "test-paper"] == 4 * HELD_OUT_PART
