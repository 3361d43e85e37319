"""Models that exist already: each Hugging Face family, and fairseq's own checkpoints."""

import copy
import json
import os
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import Workspace, run, toy_pair, write
from shortmt.analyses.uncertainty.work import variances
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.study.jobs import DecodeJob, Names
from shortmt.study.place import Place
from shortmt.study.schema.load import validate
from shortmt.systems.candidates import Candidate, best, read_chosen, write_chosen
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine
from shortmt.systems.huggingface.model import feeding
from shortmt.systems.neural.engine import SITES
from shortmt.systems.settings import HuggingFace
from shortmt.text.languages import script_of, tag_of
from shortmt.tsv import read_table
from tiny_models import FAMILIES, pieces, tiny_model

# One process builds the models, once.
pytestmark = pytest.mark.xdist_group("pretrained")

RUN = {"pair": "en-de", "system": "baseline", "seed": 1}


def study_of(folder, model, **keys):
    text = toy_pair(folder, "en-de", sizes=(1, 1, 48))["test"]
    return Workspace(
        folder,
        {
            "name": "ready",
            "pairs": {"en-de": {"halves": text}},
            "systems": [{"name": "baseline", "pretrained": {"en-de": model}}],
            "buckets": {"edges": [5]},
            "decoding": {"max_length_ratio": 0, "max_length_extra": 8},
            "statistics": {"resamples": 100},
        }
        | keys,
    )


def opened(space):
    job = DecodeJob.of(validate(space.values), Names(RUN, split="dev"))
    return Place(space.layout).model(job, job.owner)


def obtained(folder, model, **keys):
    space = study_of(folder, model, **keys)
    space.prepare()
    assert space.stage("obtain", **RUN) == 0
    return space


@pytest.fixture(scope="module", params=FAMILIES)
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return opened(obtained(folder, tiny_model(folder / "a model", request.param)))


def test_text_comes_back_from_its_subwords(model, request):
    assert model.text(model.target_subwords("Katze Hund"), "") == "Katze Hund"
    _, (one, blank), lengths = model.encode(["cat dog", ""])
    assert not blank and lengths[1] == 0 < lengths[0] < len(one) and one[-1] == "</s>"
    assert model.encode(["cat </s> dog"]).subwords[0].count("</s>") == 1
    starts = {"t5": [], "marian": [], "m2m": ["__de__"], "nllb": ["deu_Latn"]}
    assert model.about["start"] == starts[request.node.callspec.params["model"]]
    assert bool(model.about["start"]) == (one[0] in ("__en__", "eng_Latn"))


def test_scores_are_those_of_the_models_own_loss(model):
    engine, tokenizer = model.engine(), model.tokenizer
    sources, targets = ["cat dog house river", "book"], ["Katze", "Buch Zug Garten"]
    outputs = list(map(model.target_subwords, targets))
    scores = engine.score(model.encode(sources).subwords, outputs)
    for source, output, ours in zip(sources, outputs, scores, strict=True):
        labels = tokenizer.convert_tokens_to_ids([*model.about["start"], *output, "</s>"])
        given = tokenizer(model.about["prefix"] + source, return_tensors="pt")
        logits = engine.model(**given, labels=torch.tensor([labels])).logits[0].detach()
        theirs = logits.log_softmax(-1)[range(len(labels)), labels][len(model.about["start"]) :]
        assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-4)


@pytest.mark.parametrize("beam", [1, 3])
def test_both_engines_write_only_text_within_the_limit_and_score_it_alike(model, beam):
    about, engine, inputs = model.converted(), model.engine(), model.inputs("dev").subwords[:8]
    quick = CTranslate2Engine(model.files.converted, about, "cpu")
    chosen = []
    for translator in (engine, quick):
        found = translator.search([*inputs, []], [5] * 9, beam)
        assert found[-1][0].subwords == [] and {len(some) for some in found[:-1]} == {beam}
        for one in (one for some in found[:-1] for one in some):
            assert set(one.subwords) < model.written and 0 < len(one.subwords) <= 5
            assert one.at_limit == (len(one.subwords) == 5)
        chosen.append([best(some, 0.6, "fairseq") for some in found[:-1]])
    scored = quick.score(inputs, [one.subwords for one in chosen[0]])
    assert list(map(sum, scored)) == pytest.approx([one.log_prob for one in chosen[0]], abs=1e-3)
    if beam == 1:  # An untrained model bans much, which shifts CTranslate2's wider beams.
        assert [one.subwords for one in chosen[0]] == [one.subwords for one in chosen[1]]


def test_dropout_reaches_one_site_at_a_time(model):
    engine, inputs, outputs = model.engine(), model.inputs("dev").subwords, model.references("dev")
    dropping = []
    for site in SITES:
        with engine.attention_dropout(site, 0.1, 1):
            dropping += [name for name, module in engine.model.named_modules() if module.training]
        assert variances(engine, inputs, outputs, site, 0.1, 5, 1).mean() > 0
        assert not variances(engine, inputs, outputs, site, 0, 5, 1).any()
    assert len(set(dropping)) == len(dropping) == 3
    assert ["decoder" in name for name in dropping] == [False, True, True]
    assert dropping[2].endswith(("encoder_attn", "EncDecAttention"))


def edit_config(folder, name="config.json", **changes):
    file = Path(folder, name)
    file.write_text(json.dumps(read_json(file) | changes))


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    folder, mark = Path(tiny_model(tmp_path / "model", "t5")), tmp_path / "ran"
    for file in ("own.py", "custom_generate/generate.py"):
        write(folder / file, [f"open({str(mark)!r}, 'w')"])
    edit_config(folder, auto_map={"AutoConfig": "own.A", "AutoModelForSeq2SeqLM": "own.B"})
    space = obtained(tmp_path, str(folder), decoding={"engine": "fairseq", "max_length_extra": 1})
    assert space.stage("decode", **RUN, split="dev") == 0 and opened(space).converted()
    assert not mark.exists()


@pytest.mark.parametrize(
    ("family", "config", "keys", "said"),
    [
        ("t5", {"model_type": "gpt2", "is_encoder_decoder": False}, {}, "of the type 'gpt2'"),
        ("t5", {"task_specific_params": None}, {}, "Set its `prefix`"),
        ("t5", {}, {"target_code": "de"}, "takes no language codes"),
        ("bart", {}, {}, "does not know how to ask it for en-de"),
        ("bart", {"model_type": "mbart"}, {}, "does not know how to ask it for en-de"),
        ("nllb", {}, {"target_code": "deu_latn"}, "Did you mean 'deu_Latn'?"),
    ],
)
def test_a_model_that_would_be_fed_wrongly_is_refused(tmp_path, capsys, family, config, keys, said):
    edit_config(tiny_model(tmp_path / "model", family), **config)
    assert (
        study_of(tmp_path, {"huggingface": str(tmp_path / "model")} | keys).stage("obtain", **RUN)
        == 2
    )
    assert said in capsys.readouterr().err


def fed(folder, pair, **keys):
    return feeding(HuggingFace(huggingface=str(folder), **keys), Path(folder), pair)


def test_nllb_is_asked_for_the_pairs_own_script(tmp_path):
    folder = tiny_model(tmp_path / "model", "nllb")
    wanted = {"zh": "zho_Hans", "zh_TW": "zho_Hant", "zho_Hant": "zho_Hant", "yue": "yue_Hant"}
    for code, theirs in wanted.items():
        assert fed(folder, f"en-{code}")["start"] == [theirs]
    assert fed(folder, "zh_TW-sw")["source_code"] == "zho_Hant"
    for code in ("cs", "de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru", "uk"):
        theirs = f"{tag_of(code).to_alpha3()}_{script_of(code)}"
        assert fed(folder, f"en-{code}")["start"] == [theirs]


def test_the_other_families_refuse_a_script_that_they_may_lack(tmp_path):
    m2m, t5, marian = (tiny_model(tmp_path / name, name) for name in ("m2m", "t5", "marian"))
    edit_config(t5, task_specific_params={"translation_en_to_zh": {"prefix": "to zh: "}})
    settings = Path(marian, "tokenizer_config.json")
    settings.write_text(json.dumps(read_json(settings) | {"target_lang": "zho"}))
    for folder, cure in ((m2m, "`target_code`"), (t5, "`prefix`"), (marian, "`prefix`")):
        assert fed(folder, "eng-zh_CN")["prefix"] == "to zh: " * (folder == t5)
        with pytest.raises(UserError, match=cure):
            fed(folder, "en-zh_TW")
    assert fed(m2m, "en-zh_TW", target_code="zh")["start"] == ["__zh__"]

    vocabulary = read_json(Path(marian, "vocab.json"))
    marks = {">>cmn_Hans<<": len(vocabulary), ">>cmn_Hant<<": len(vocabulary) + 1}
    Path(marian, "vocab.json").write_text(json.dumps(vocabulary | marks))
    assert fed(marian, "en-zh_TW")["prefix"] == ">>cmn_Hant<< "
    assert fed(marian, "en-zh_TW", prefix=">>cmn_Hans<< ")["prefix"] == ">>cmn_Hans<< "


def test_a_copy_that_computes_something_else_is_not_used(tmp_path):
    # CTranslate2 takes it for granted that a Marian starts from an embedding of zeros.
    folder = tiny_model(tmp_path / "model", "marian")
    edit_config(folder, "generation_config.json", decoder_start_token_id=5)
    model = opened(obtained(tmp_path, str(tmp_path / "model")))
    assert model.converted() is None
    assert "off by" in read_json(model.files.converted / "shortmt.json")["problem"]


def test_calibration_splits_the_references_with_the_models_own_tokeniser(tmp_path):
    space = obtained(tmp_path, tiny_model(tmp_path / "model", "t5"))
    references = opened(space).references("dev")
    outputs = [Candidate([*own[:-1], "other"], [-1] * len(own), None) for own in references]
    files = space.layout.run(**RUN)
    write_chosen(files.tokens("dev"), outputs)
    assert space.stage("calibrate", **RUN) == 0
    found = read_table(files.calibration).groupby("line")["right"].agg(list).tolist()
    assert found == [[1] * (len(own) - 1) + [0] for own in references]


def test_a_study_with_no_training_data_runs_to_its_report(tmp_path, monkeypatch, capsys):
    folder = tiny_model(tmp_path / "a model", "t5", ends=True)
    space = study_of(tmp_path, folder, seeds=[1, 2], sweep={"beams": [], "alphas": [0]})
    done = space.shortmt("run")
    assert done.returncode == 0 and "by source length in words" in done.stdout, done.stdout

    space.values["analyses"] = ["sweep", "calibration", "uncertainty", "stopping"]
    space.values["systems"].append({"name": "both", "length_reward": "length", "mbr": "ter"})
    monkeypatch.chdir(tmp_path)
    space.run_here()
    quality = space.table("quality").query("bucket == 'all' and split == 'test'")
    assert quality[["seed", "segments"]].to_numpy().tolist() == [[1, 24]] * 2
    assert space.table("training").empty and "train" not in set(space.table("corpus")["split"])
    columns = {"sweep": "ter", "calibration": "inf_ece", "uncertainty": "uncertainty"}
    for table, column in (columns | {"stopping": "p_end"}).items():
        assert space.table(table)[column].notna().all()
    about = read_json(space.layout.provenance)["pairs"]["en-de"]["pretrained"]["baseline"]
    assert about["prefix"] == "to de: " and len(about["files"]["model.safetensors"]) == 64

    source = str(space.layout.data("en-de").raw("test", "src"))
    translate = ["translate", "study.yaml", "--system", "both", "--input", source]
    assert main([*translate, "--output", "out.txt"]) == 0
    written = space.layout.run("en-de", "both", 1).hypotheses("test")
    assert read_lines(tmp_path / "out.txt") == read_lines(written)
    assert main([*translate, "--output", "out.txt"]) == 0
    (tmp_path / "new.po").write_text('msgid "%d"\nmsgstr ""\n\nmsgid "Yes"\nmsgstr "Ja"\n')
    assert main([*translate[:-1], "new.po", "--output", "de.po"]) == 0
    filled = '#, fuzzy\nmsgid "%d"\nmsgstr "%d"\n\nmsgid "Yes"\nmsgstr "Ja"\n'
    assert (tmp_path / "de.po").read_text() == filled
    reference = Path(space.values["pairs"]["en-de"]["halves"]["target"])
    before = reference.read_bytes()
    assert main([*translate, "--output", str(reference)]) == 2
    assert reference.read_bytes() == before
    edit_config(folder, dropout_rate=0)
    assert main(translate) == 2 and "has gone or changed" in capsys.readouterr().err


@pytest.fixture(scope="module")
def theirs(finished, tmp_path_factory):
    """A checkpoint that fairseq's own command wrote, with the toy's trained weights in it."""
    folder, data = tmp_path_factory.mktemp("fairseq"), finished.layout.data("en-de")
    shape = [f"--{half}-{key}" for half in ("encoder", "decoder") for key in
             ("layers=1", "embed-dim=64", "ffn-embed-dim=64", "attention-heads=4")]  # fmt: skip
    options = "-s src -t tgt --arch transformer_iwslt_de_en --share-all-embeddings --optimizer adam"
    options += " --lr 0.001 --max-tokens 200 --max-update 1 --num-workers 0 --cpu --save-dir ."
    script = "import shortmt.systems.fairseq.compat, fairseq_cli.train as train; train.cli_main()"
    done = run(
        [sys.executable, "-c", script, data.binary("plain"), *options.split(), *shape], folder
    )
    assert done.returncode == 0, done.stdout
    state = torch.load(folder / "checkpoint_last.pt", weights_only=False)
    state["model"] = finished.weights() | {"encoder.layers.0.fc1_weight": torch.zeros(1)}
    model = {"vocabulary": str(data.binary("plain") / "dict.src.txt"), "lowercase": True}
    return state, model | {"bpe": str(data.learned / "bpe.src")}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("era", ["cfg", "args"])
def test_a_fairseq_checkpoint_translates_as_it_did_in_its_own_study(
    finished, theirs, tmp_path, era
):
    state, model = copy.deepcopy(theirs)
    if era == "args":  # As releases before 0.10 wrote it, and with fastBPE's merges.
        from fairseq.logging.meters import AverageMeter

        state["args"], state["extra_state"] = state.pop("cfg")["model"], {"loss": AverageMeter()}
        merges = read_lines(Path(model["bpe"]))[1:]
        model["bpe"] = write(tmp_path / "codes", [f"{merge} 9" for merge in merges])
    torch.save(state, tmp_path / "model.pt", _use_new_zipfile_serialization=era == "cfg")
    own = {split: finished.values["pairs"]["en-de"][split] for split in ("dev", "test")}
    model["fairseq"] = str(tmp_path / "model.pt")
    space = obtained(tmp_path, model, pairs={"en-de": own}, decoding={})
    assert space.stage("decode", **RUN, split="test") == 0 and opened(space).converted()
    found, wanted = (read_chosen(s.layout.run(**RUN).tokens("test")) for s in (space, finished))
    assert [one.subwords for one in found] == [one.subwords for one in wanted]
    assert np.allclose([one.log_prob for one in found], [one.log_prob for one in wanted], atol=1e-3)
    assert [one.text for one in found] == read_lines(finished.layout.run(**RUN).hypotheses("test"))
    assert opened(space).lacking([*"aA{<"], "source") == ["{", "<"]  # It reads in small letters.


def test_a_checkpoint_that_cannot_serve_is_refused(finished, theirs, tmp_path, monkeypatch, capsys):
    (state, model), file = theirs, tmp_path / "model.pt"
    monkeypatch.chdir(tmp_path)
    evaluated = Namespace(**vars(state["cfg"]["model"]))
    evaluated.adaptive_softmax_cutoff = "open('ran', 'w') and [5]"
    french = Namespace(**vars(state["cfg"]["model"]) | {"source_lang": "en", "target_lang": "fr"})
    shorter = write(tmp_path / "dict.txt", read_lines(Path(model["vocabulary"]))[:-1])
    for saved, keys, said in [
        (state | {"extra_state": Trap()}, {}, "without running code"),
        (state | {"args": Namespace(arch="lstm")}, {}, "its architecture is lstm"),
        (state | {"args": evaluated}, {}, "has an adaptive softmax"),
        (state | {"args": french}, {}, "is from en into fr, not en-de"),
        (state, {"lowercase": False}, "of the subwords in dev's sources are not in"),
        (state, {"sentencepiece": pieces(tmp_path)[0], "bpe": None}, "Set `bpe`, `sentencepiece`"),
        (state | {"model": {}}, {}, "do not fit its own settings"),
        (state, {"vocabulary": shorter}, "Give the dict.*.txt"),
        (state, {"vocabulary": model["bpe"]}, "line 1: a vocabulary has a symbol and its count"),
        (state, {"vocabulary": str(file)}, "is not UTF-8 text"),
        (state, {"bpe": write(tmp_path / "words", ["cat"])}, "line 1: a merge is two symbols"),
        (state, {"sentencepiece": shorter, "bpe": None}, "is no SentencePiece model"),
    ]:
        torch.save(saved, file)
        space = obtained(tmp_path, model | {"fairseq": str(file)} | keys)
        assert space.stage("decode", **RUN, split="dev") == 2
        assert said in capsys.readouterr().err and not Path("ran").exists()


def test_a_checkpoints_text_is_prepared_as_its_vocabulary_shows(tmp_path):
    file, symbols = pieces(tmp_path)
    for keys, known, text, subwords in [
        ({}, ["&quot;", "&amp;"], '"A" & B', ["&quot;", "A", "&quot;", "&amp;", "B"]),
        ({}, ['"', "&"], '"A" & B', ['"', "A", '"', "&", "B"]),
        ({"lowercase": True}, ["@-@"], "An e-mail", ["an", "e", "@-@", "mail"]),
        ({}, ["’"], "“It doesn’t”", ["“", "It", "doesn", "’", "t", "”"]),
        ({"truecased": True}, ["an"], "An E-mail", ["an", "E-mail"]),
        ({"sentencepiece": file}, symbols, "cat dog", None),
    ]:
        vocabulary = write(tmp_path / "dict.txt", [f"{symbol} 1" for symbol in known])
        model = opened(obtained(tmp_path, {"fairseq": file, "vocabulary": vocabulary} | keys))
        (found,) = model.encode([text]).subwords
        assert found == subwords if subwords else "".join(found) == "▁cat▁dog"
        assert model.text(found, text) == text
