from pathlib import Path

import pytest
import yaml
from snakemake.iocontainers import Wildcards

from helpers import ROOT, write
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.study.jobs import TrainJob
from shortmt.study.schema.load import check_files, load, validate
from shortmt.study.schema.reference import meaning
from shortmt.study.schema.study import Study
from shortmt.text.buckets import Buckets
from shortmt.text.languages import languages_of
from stored.write_defaults import sections_in

FILES = {"source": "a.en", "target": "a.de"}
PAIR = {"train": FILES, "dev": FILES, "test": FILES}
STUDY = {"name": "mine", "pairs": {"en-de": PAIR}}


READY = {"name": "baseline", "pretrained": {"en-de": "a/model"}}
UNTRAINED = {"pairs": {"en-de": {"halves": FILES}}}


def with_system(*before, **keys):
    return {"systems": [*before, {"name": "x", **keys}]}


def with_pair(**keys):
    return {"pairs": {"en-de": PAIR | keys}}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"seed": [1]}, ["`seed`", "Did you mean 'seeds'?"]),
        ({"training": {"udpates": 5}}, ["`training.udpates`", "Did you mean 'updates'?"]),
        ({"training": {"updates": 0}}, ["`training.updates`", "greater than or equal to 1"]),
        ({"training": {"updates": True}}, ["`training.updates`", "true is not"]),
        ({"training": {"learning_rate": float("nan")}}, ["`training.learning_rate`"]),
        ({"model": {"norm": "pree"}}, ["`model.norm`", "Did you mean 'pre'?"]),
        ({"model": {"width": 100}}, ["`model.width`", "Did you mean 104?"]),
        ({"model": 6}, ["`model`", "mapping"]),
        ({"buckets": {"edges": [20, 10]}}, ["`buckets.edges`", "[10, 20]"]),
        ({"seeds": [1, 2, 1]}, ["`seeds[2]`", "twice"]),
        ({"seeds": []}, ["`seeds`"]),
        ({"name": "../up"}, ["`name`", "not safe", "'up'"]),
        ({"name": "a;rm b"}, ["`name`", "'a-rm-b'"]),
        ({"systems": ["upsampel"]}, ["`systems[0]`", "Did you mean 'upsample'?"]),
        ({"systems": ["tm", "tm"]}, ["`systems[1]`", "twice"]),
        ({"systems": [{"name": "$(x)", "sampling": "tokens"}]}, ["`systems[0].name`", "not safe"]),
        ({"systems": [{"name": "data", "sampling": "tokens"}]}, ["`systems[0].name`"]),
        ({"systems": [{"name": "upsample", "sampling": "tokens"}]}, ["built in"]),
        (
            {"systems": [{"name": "x", "context": "pair", "phrase_based": True}]},
            ["one of the three"],
        ),
        ({"systems": [{"name": "x", "hypotheses": {"en-fr": {"test": "f"}}}]}, ["'en-de'"]),
        ({"systems": [{"name": "x", "hypotheses": {}}]}, ["no system translates"]),
        ({"systems": ["pbsmt"], "analyses": ["sweep"]}, ["`analyses`", "neural"]),
        ({"sweep": {"systems": ["basline"]}}, ["`sweep.systems[0]`", "'baseline'"]),
        ({"systems": ["mbr"]}, ["`systems[0]`", "starts from 'baseline'", "Add it"]),
        ({"systems": ["finetune", "baseline"]}, ["Put that first"]),
        (
            with_system("baseline", "mbr", base="mbr", mbr="ter"),
            ["`systems[2].base`", "no neural model"],
        ),
        (with_system("tm", base="tm", thin=0.5), ["`systems[1].thin`", "`finetune: true`"]),
        (
            with_system("tm", base="tm", context="pair", mbr="ter"),
            ["`systems[1].context`", "taken over"],
        ),
        (with_system("lstm", base="lstm", finetune=True), ["only a Transformer"]),
        (with_system("baseline", base="baseline"), ["`systems[1].base`", "say what to do"]),
        ({"systems": [READY | {"name": "pbsmt"}]}, ["built in"]),
        (with_system(temperature=0.5), ["`systems[0].temperature`"]),
        (with_system(pretrained={"en-de": "a"}, fragments=True), ["`systems[0].fragments`"]),
        (with_system(pretrained={"en-de": {"hugginface": "a"}}), ["Did you mean 'huggingface'?"]),
        (with_system(pretrained={"en-de": {"fairseq": "a"}}), ["en-de.vocabulary`", "required"]),
        (with_system(pretrained={"de-en": "a"}), ["`systems[0].pretrained.de-en`"]),
        (UNTRAINED, ["`train` is missing, and 'baseline' needs it"]),
        (UNTRAINED | {"systems": [READY], "buckets": {"unit": "subwords"}}, ["`buckets.unit`"]),
        (with_pair(halves=FILES), ["either `halves`"]),
        ({"systems": ["baseline", "mbr"], "sweep": {"systems": ["mbr"]}}, ["does not apply"]),
        ({"pairs": {"ende": PAIR}}, ["`pairs.ende`", "'en-de'"]),
        ({"pairs": {"en-km": PAIR}}, ["Khmer"]),
        ({"pairs": {"en-de": {"train": FILES, "dev": FILES}}}, ["`test` is missing"]),
        (with_pair(corpus=FILES), ["either `corpus`"]),
        (with_pair(hold_out={"dev": 5}), ["`pairs.en-de.hold_out`"]),
        (with_pair(dev={"sorce": "a", "target": "b"}), ["dev[0].sorce`", "'source'"]),
        (with_pair(dev={"source": "a", "targte": "b"}), ["dev[0].targte`", "'target'"]),
        (with_pair(dev={"source": "a"}), ["dev[0].target`", "required"]),
        (with_pair(dev={"file": "https://example.org/a.tsv"}), ["dev[0].file`", "checksum"]),
        (with_pair(dev={"sacrebleu": "wmt14/ful"}), ["Did you mean 'wmt14/full'?"]),
        (with_pair(dev={"sacrebleu": "wmt17/dev"}), ["has no en-de"]),
        (with_pair(dev={"wheel": "django>=5", "sha256": "0" * 64}), ["one version"]),
        (with_pair(combined={"test": ["dev"]}), ["`pairs.en-de.combined.test`"]),
        (with_pair(halves_in_order=True), ["`pairs.en-de.halves_in_order`", "only applies"]),
        ({"pairs": {"en-de": {"corpus": FILES, "disjoint": True}}}, ["always disjoint"]),
        (
            {"pairs": {"de-fr": {"corpus": {"wheel": "django==5.0", "sha256": "0" * 64}}}},
            ["one language must be `en`"],
        ),
        ({"pairs": ["en-de"]}, ["`pairs`", "not ['en-de']"]),
        ({"systems": [5]}, ["`systems[0]`"]),
        (with_system(settings=5), ["`systems[0].settings`", "mapping of sections"]),
        (with_system(settings={"modle": {}}), ["`systems[0].settings.modle`", "'model'"]),
        (with_system(model={"width": 64}, settings={"model": {}}), ["also given under"]),
        (with_system(grid={"mbr": [{"a": 1}, "ter"]}), ["`mbr.KEY: [...]`"]),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_cure(keys, words):
    with pytest.raises(UserError) as refusal:
        validate(STUDY | keys)
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_a_refusal_names_the_file_and_line(tmp_path):
    text = ["name: x", "pairs:", "  en-de:", "    corpus:", "      file: a", "      colums: {}"]
    with pytest.raises(UserError, match=r"s\.yaml, line 6: .*'columns'"):
        load(Path(write(tmp_path / "s.yaml", text)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["name: a", "seeds: [1]", "seeds: [2]"], "line 3: `seeds` is already set on line 2"),
        (["name: a", "\tseeds: [1]"], "line 2: this is not valid YAML"),
        ([], "holds no study"),
    ],
)
def test_bad_yaml_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(Path(write(tmp_path / "s.yaml", text)))


def test_a_missing_file_is_refused_with_the_nearest_that_the_study_does_not_use(tmp_path):
    there, _ = (write(tmp_path / name, ["a"]) for name in ("train.en", "train.de"))
    files = {"source": there, "target": str(tmp_path / "trian.en")}
    with pytest.raises(UserError, match=r"corpus\[0\]\.target.*Did you mean '.*train\.de'"):
        check_files(validate({"name": "x", "pairs": {"en-de": {"corpus": files}}}), [])


def test_a_file_to_obtain_is_only_required_once_it_is_needed():
    source = {"file": {"path": "nowhere.tsv", "obtain": "Sign up first."}}
    study = validate({"name": "x", "pairs": {"en-de": {"corpus": source}}})
    check_files(study, [])
    with pytest.raises(UserError, match="Sign up first"):
        check_files(study, [], ["en-de"])


def test_a_pair_overrides_single_keys_even_with_a_default_value():
    own = with_pair(training={"updates": 150_000})
    training = (
        validate(STUDY | own | {"training": {"updates": 9, "warmup": 7}}).pair("en-de").training
    )
    assert (training.updates, training.warmup) == (150_000, 7)


def test_every_key_of_a_study_has_a_description():
    sections = set(sections_in(Study))
    assert {"File", "Spec", "Guarding", "HuggingFace"} < {one.__name__ for one in sections}
    keys = [(section, key) for section in sections for key in section.model_fields]
    assert [one for one in keys if not meaning(*one)] == []


@pytest.mark.parametrize("file", [ROOT / "config.yaml", *ROOT.glob("studies/*.yaml")], ids=str)
def test_bundled_studies_are_valid_and_named_after_their_files(file):
    assert load(file).name == file.stem.replace("config", "wmt")


def test_the_full_study_has_the_papers_settings():
    study = validate(yaml.safe_load((ROOT / "config.yaml").read_text()))
    found = {
        name: (pair.prepare.joint, pair.training.updates, pair.decoding.beam, pair.decoding.alpha)
        for name in study.part().pairs
        for pair in [study.pair(name)]
    }
    assert found == {"en-de": (True, 150_000, 4, 0.6), "zh-en": (False, 200_000, 10, 1.5)}


@pytest.mark.parametrize(("system", "retrained"), [("baseline", False), ("upsample", True)])
def test_bucket_edges_only_shape_a_balanced_model(system, retrained):
    wildcards = Wildcards(fromdict={"pair": "en-de", "system": system, "seed": "1"})
    before, after = (
        TrainJob.of(
            validate(STUDY | {"systems": [system], "buckets": {"edges": e}}), wildcards
        ).dump()
        for e in ([10], [5])
    )
    assert (before != after) == retrained


def test_buckets():
    buckets = Buckets()
    assert buckets.labels == ["[1,10]", "[11,20]", "[21,30]", "[31,40]", "[41,50]", "[51,inf)"]
    assert [buckets.index(n) for n in (0, 1, 10, 11, 50, 51, 999)] == [0, 0, 0, 1, 4, 5, 5]


@pytest.mark.parametrize("pair", ["en-de", "EN-DE", "en_US-de_DE", "eng-deu"])
def test_spellings_of_a_pair(pair):
    assert languages_of(pair) == ("en", "de")


def test_the_page_of_settings_is_current(capsys):
    assert main(["settings"]) == 0
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert capsys.readouterr().out == page, "Run: shortmt settings > docs/settings.md"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"mirror": "nowhere"}, "`mirror`: there is no folder nowhere"),
        (
            with_system(
                hypotheses={"en-de": {"test": {"url": "https://a.example/b", "sha256": "0" * 64}}}
            ),
            "hypotheses must be local files",
        ),
    ],
)
def test_what_must_be_on_this_machine_is_looked_for(keys, said):
    with pytest.raises(UserError, match=said):
        check_files(validate(STUDY | keys), [])
