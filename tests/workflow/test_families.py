"""Each family of Hugging Face models, held against the usage that transformers documents for it."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from helpers import Workspace, toy_pair, write
from shortmt import open_system
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.systems.huggingface.languages import choose
from shortmt.systems.huggingface.model import LooseModel, feeding
from shortmt.systems.live.language_model import LanguageModel
from shortmt.systems.neural.engine import SITES
from shortmt.systems.neural.translator import NeuralTranslator
from shortmt.systems.settings import Decoding, HuggingFace
from shortmt.training.pretrained.trainable import Trainable
from tiny_models import tiny_model

pytestmark = pytest.mark.xdist_group("pretrained")

SOURCES, TARGET, LIMIT = ["cat dog house river", "book"], "Katze Buch", 6
# From each family's page in the documentation: the prefix, the source's and the target's code, and
# the argument of `generate` that names the target.
USAGE = {
    "t5": ("to de: ", None, None, None),
    "umt5": ("to de: ", None, None, None),
    "madlad": ("<2de> ", None, None, None),
    "marian": ("", None, None, None),
    "fsmt": ("", None, None, None),
    "m2m": ("", "en", "de", "forced_bos_token_id"),
    "nllb": ("", "eng_Latn", "deu_Latn", "forced_bos_token_id"),
    "nllb-moe": ("", "eng_Latn", "deu_Latn", "forced_bos_token_id"),
    "mbart25": ("", "en_XX", "de_DE", "decoder_start_token_id"),
    "mbart50": ("", "en_XX", "de_DE", "forced_bos_token_id"),
    "seamless": ("", "eng", "deu", "tgt_lang"),
    "seamless2": ("", "eng", "deu", "tgt_lang"),
    "bart": ("", None, "<s>", "forced_bos_token_id"),
}
STATED = {"umt5": {"prefix": "to de: "}, "bart": {"prefix": ""}}
CONVERTED = {"t5", "umt5", "madlad", "marian", "m2m", "nllb", "mbart25", "mbart50"}


def loose(folder, pair="en-de", **keys):
    return LooseModel(fed(folder, pair, **keys), Path(folder), pair, 1, Path(folder).parent)


def fed(folder, pair="en-de", **keys):
    return feeding(HuggingFace(huggingface=str(folder), **keys), Path(folder), pair)


def edit(folder, name, **changes):
    file = Path(folder, f"{name}.json")
    file.write_text(json.dumps(read_json(file) | changes))


class Documented:
    """A model as a user of transformers runs it."""

    def __init__(self, folder, family):
        self.folder, self.family = folder, family
        self.prefix, source, target, key = USAGE[family]
        codes = {"src_lang": source, "tgt_lang": target} if source else {}
        self.tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **codes)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        number = getattr(tokenizer, "get_lang_id", tokenizer.convert_tokens_to_ids)
        self.options = {key: target if key == "tgt_lang" else number(target)} if key else {}
        self.given = 1 + (key in ("forced_bos_token_id", "tgt_lang"))

    def inputs(self, source):
        return self.tokenizer(self.prefix + source, return_tensors="pt")

    def generated(self, source, limit=LIMIT):
        """The tokens that the decoder is given, and its greedy output of ordinary tokens."""
        tokenizer, end = self.tokenizer, self.model.config.eos_token_id
        size = len(self.model.get_output_embeddings().weight)
        symbols = range(size) if self.family == "fsmt" else tokenizer.get_vocab().values()
        marks = {*tokenizer.all_special_ids, *getattr(tokenizer, "id_to_lang_token", ())}
        banned = [n for n in range(size) if n in marks or n not in symbols]

        def ban(written, scores):
            if (step := written.shape[1] - self.given) >= 0:
                scores[:, [n for n in banned if n != end or not step]] = -torch.inf
            return scores

        (found,) = self.model.generate(
            **self.inputs(source),
            **self.options,
            num_beams=1,
            max_new_tokens=limit + ("forced_bos_token_id" in self.options),
            forced_eos_token_id=None,
            logits_processor=[ban],
        ).tolist()
        return found[: self.given], [n for n in found[self.given :] if n != end]


@pytest.fixture(scope="module", params=USAGE)
def theirs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("family") / "model"
    return Documented(tiny_model(folder, request.param), request.param)


@pytest.fixture(scope="module")
def ours(theirs):
    return loose(theirs.folder, **STATED.get(theirs.family, {}))


def test_both_engines_write_the_tokens_of_the_documented_usage(theirs, ours):
    inputs = ours.encode(SOURCES).subwords
    for source, subwords in zip(SOURCES, inputs, strict=True):
        wanted = theirs.inputs(source)["input_ids"][0].tolist()
        assert [ours.source_numbers[one] for one in subwords] == wanted
    quick = NeuralTranslator(ours, Decoding())._ctranslate2
    wanted = [theirs.generated(s)[1] for s in SOURCES]
    assert quick or theirs.family not in CONVERTED
    for engine in filter(None, (ours.engine(), quick)):
        found = engine.search(inputs, [LIMIT] * 2, 1)
        assert [[ours.target_numbers[s] for s in one.subwords] for (one,) in found] == wanted


def test_a_spec_translates_as_the_documented_usage(theirs):
    keys = {"beam": 1, "max_tokens": LIMIT, "cache": False} | STATED.get(theirs.family, {})
    found = open_system(f"hf:{theirs.folder}", "en-de", threads=1, **keys).answers(SOURCES)
    wanted = [theirs.tokenizer.decode(theirs.generated(source)[1]) for source in SOURCES]
    assert [one.text.split() for one in found] == [one.split() for one in wanted]


def test_fine_tuning_teaches_the_tokens_that_follow_the_documented_start(theirs, ours):
    (source,), (target,) = ours.numbered(SOURCES[:1], "source"), ours.numbered([TARGET], "target")
    assert theirs.tokenizer.decode(target.tolist()) == TARGET
    start, _ = theirs.generated(SOURCES[0])
    given = torch.tensor([[*start, *target]])
    logits = theirs.model(**theirs.inputs(SOURCES[0]), decoder_input_ids=given, use_cache=False)
    labels = torch.tensor([*target, theirs.model.config.eos_token_id])
    loss = torch.nn.functional.cross_entropy(logits.logits[0, len(start) - 1 :], labels)
    found = Trainable(ours, None, None).loss([source], [target]) / len(labels)
    assert found.item() == pytest.approx(loss.item(), abs=1e-4)


def test_a_cpus_kernels_give_nearly_the_same_gradient(ours, with_bfloat16):
    texts, gradients = [np.array([7, 8, 9]), np.array([9])], []
    plain, fast = (Trainable(ours, None, 0) for _ in range(2))
    assert fast.on_cpu("auto") == "bf16"
    for one in (plain, fast):
        one.loss(texts, texts).backward()
        found = (weight.grad for weight in one.trained.values())
        gradients.append(torch.cat([grad.flatten() for grad in found if grad is not None]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()


def test_attention_is_found_at_each_site(ours):
    engine, found = ours.engine(), []
    for site in SITES:
        with engine.attention_dropout(site, 0.1, 1):
            found += [name for name, module in engine.model.named_modules() if module.training]
    assert ["decoder" in name for name in found] == [False, True, True]
    assert ["self" in name.lower() for name in found] == [True, True, False]


@pytest.mark.parametrize("lora", [None, 2])
def test_a_tuned_model_keeps_its_positions_and_computes_what_was_trained(ours, lora):
    trainable, before = Trainable(ours, lora, 0.3), ours.engine().model
    pairs = ours.numbered(SOURCES, "source"), ours.numbered([TARGET] * 2, "target")
    trainable.loss(*pairs).backward()
    torch.optim.Adam(trainable.trained.values(), 0.05).step()
    trained, merged = trainable.loss(*pairs).item(), trainable.merged()
    changed = [name for name, old in before.state_dict().items() if not old.equal(merged[name])]
    is_learned = before.config.model_type in ("mbart", "bart") and not lora
    assert changed and any("embed_positions" in name for name in changed) == is_learned
    assert any("embed_tokens" in name for name in changed) == (not lora)
    # Opened again, it has the rates of its config, and `dropout` must have changed nothing else.
    again = Trainable(ours, None, None)
    again.model.load_state_dict(merged)
    assert again.loss(*pairs).item() == pytest.approx(trained, rel=1e-4)


@pytest.mark.parametrize("family", ["marian", "m2m"])
def test_dropout_leaves_layerdrop_as_the_model_has_it(tmp_path, family):
    folder = tiny_model(tmp_path / "model", family)
    model, config = (
        Trainable(loose(folder), None, 0.3).model,
        read_json(Path(folder, "config.json")),
    )
    for half in ("encoder", "decoder"):
        module = getattr(model.model, half)
        assert module.layerdrop == config[f"{half}_layerdrop"] < 0.3
        assert module.dropout == module.layers[0].self_attn.dropout == 0.3


@pytest.mark.parametrize("family", ["mbart25", "fsmt"])
def test_a_study_tunes_a_model_and_its_export_translates_alike(tmp_path, monkeypatch, family):
    tuning = {"updates": 40, "tokens_per_update": 100, "learning_rate": 0.02, "dropout": 0}
    text = toy_pair(tmp_path, "en-de", sizes=(30, 4, 4))
    for file in (tmp_path / one[side] for one in text.values() for side in ("source", "target")):
        write(file, [" ".join(line.split()[:2]) for line in read_lines(file)])  # It learns to end.
    study = {
        "name": "family",
        "pairs": {"en-de": text},
        "systems": [
            {"name": "baseline", "pretrained": {"en-de": tiny_model(tmp_path / "model", family)}},
            {"name": "tuned", "finetune": True},
        ],
        "finetune": {"pretrained": tuning},
        "prepare": {"merges": 20},
        "decoding": {"beam": 1, "max_length_ratio": 0, "max_length_extra": 40},
    }
    space = Workspace(tmp_path, study)
    run, source = (
        space.layout.run("en-de", "tuned", 1),
        space.layout.data("en-de").raw("test", "src"),
    )
    monkeypatch.chdir(tmp_path)
    space.run_here(run.hypotheses("test").relative_to(tmp_path))
    theirs = Documented(run.folder / "huggingface", family)
    wanted = [theirs.tokenizer.decode(theirs.generated(one, 40)[1]) for one in read_lines(source)]
    assert read_lines(run.hypotheses("test")) == [" ".join(one.split()) for one in wanted]
    assert main(["export", "study.yaml", "tuned", "--out", "exported"]) == 0
    assert open_system("exported", "en-de", threads=1).translate(read_lines(source)) == read_lines(
        run.hypotheses("test")
    )


@pytest.mark.parametrize(
    ("codes", "wanted"),
    [
        ("pob por", "pt_BR=pob pt=por pt_PT=por pob=pob por_BR=pob"),
        ("hbs srp_Cyrl srp_Latn", "sr_Latn=srp_Latn hbs=hbs"),
        ("jpn jpn_Hira jpn_Latn", "ja=jpn"),
        ("zhs zht", "zh=zhs zh_TW=zht"),
        ("ns no", "nso=ns"),
    ],
)
def test_a_code_of_the_models_own_making_is_understood(codes, wanted):
    wanted = dict(case.split("=") for case in wanted.split())
    assert {code: choose(code, codes.split(), "key") for code in wanted} == wanted


@pytest.mark.parametrize(
    ("family", "key", "wanted", "refused"),
    [
        ("mbart50", "start", "ar=ar_AR pt_BR=pt_XX zh=zh_CN de_CH=de_DE", "zh_TW nb"),
        ("seamless", "start", "zh=__cmn__ zh_TW=__cmn_Hant__", "zlm pl"),
        (
            "madlad",
            "prefix",
            "nl_BE=<2nl> en_GB=<2en> hin=<2hi> pt_BR=<2pt> fr_CA=<2fr_CA> zh_TW=<2zh_Hant>",
            "sr_Latn nb pl",
        ),
    ],
)
def test_a_region_or_script_gets_its_own_code_or_is_refused(tmp_path, family, key, wanted, refused):
    folder = tiny_model(tmp_path / "model", family)
    for code, own in (case.split("=") for case in wanted.split()):
        assert "".join(fed(folder, f"fra-{code}")[key]).strip() == own
    for code in refused.split():
        with pytest.raises(UserError, match=r"set `(target_code|prefix)`"):
            fed(folder, f"en-{code}")


def test_marian_is_held_to_the_languages_that_it_declares(tmp_path):
    folder = tiny_model(tmp_path / "model", "marian")
    for source, target, pair, said in [
        ("fr+fr_BE+es+pt", "en", "es-en", None),
        ("fr+fr_BE+es+pt", "en", "de-en", "Choose another model"),
        ("en", "bcl", "en-de", "Choose another model"),
        ("zle", "eng", "uk-en", None),
        ("zle", "eng", "de-en", "may not cover 'de'. If it does, set its `prefix` to ''"),
        ("mul", "eng", "de-en", None),
        ("en", "no", "en-nn", "may not cover"),
    ]:
        edit(folder, "tokenizer_config", source_lang=source, target_lang=target)
        if not said:
            assert fed(folder, pair)["prefix"] == ""
            continue
        with pytest.raises(UserError, match=said):
            fed(folder, pair)
    assert fed(folder, "en-nn", prefix="")["prefix"] == ""


@pytest.mark.parametrize("separate", [False, True])
def test_brazilian_portuguese_gets_marians_own_tag(tmp_path, separate):
    folder = tiny_model(tmp_path / "model", "marian")
    Path(folder, "target_vocab.json").write_text(Path(folder, "vocab.json").read_text())
    edit(folder, "vocab", **{">>por<<": 500, ">>pob<<": 501})
    edit(folder, "tokenizer_config", target_lang="pt", separate_vocabs=separate)
    for code, tag in {"pt_BR": ">>pob<<", "pt": ">>por<<"}.items():
        assert loose(folder, f"en-{code}").encode(["cat"]).subwords[0][0] == tag
    with pytest.raises(UserError, match="needs one of its language tags"):
        fed(folder, "en-pt", prefix=">>pt<< ")


@pytest.mark.parametrize(
    ("family", "name", "pair", "keys", "said"),
    [
        ("fsmt", "model", "de-en", {}, "has the source language 'en'"),
        ("fsmt", "model", "en-ru", {}, "has the target language 'de'"),
        ("mbart25", "model", "en-fr", {}, "is set up to write de_DE"),
        ("mbart25", "model", "fr-de", {}, "set `source_code` to fr_XX"),
        ("mbart50", "mbart-large-50-one-to-many-mmt", "fr-de", {}, "source language 'en'"),
        ("mbart50", "mbart-large-50", "en-de", {}, "not trained to translate"),
        ("m2m", "small100", "en-de", {}, "code of its own"),
        ("madlad", "model", "en-de", {"prefix": "translate to German: "}, "language tags"),
        ("umt5", "model", "en-de", {}, "Set its `prefix`"),
        ("bart", "model", "en-de", {}, "type 'bart'.* the `prefix` that its model card gives"),
        *(
            (family, "model", "en-de", {"prompt": "Into {target}: {text}"}, "Remove the prompt")
            for family in ("mbart50", "fsmt", "nllb-moe", "seamless", "madlad", "marian")
        ),
    ],
)
def test_a_model_that_would_write_another_language_is_refused(
    tmp_path, family, name, pair, keys, said
):
    with pytest.raises(UserError, match=said):
        open_system(f"hf:{tiny_model(tmp_path / name, family)}", pair, **keys).answers(["cat"])


def test_stated_codes_overrule_the_language_that_a_model_is_set_up_for(tmp_path):
    fifty, older = (tiny_model(tmp_path / name, name) for name in ("mbart50", "mbart25"))
    english = transformers.AutoTokenizer.from_pretrained(fifty).lang_code_to_id["en_XX"]
    edit(fifty, "generation_config", forced_bos_token_id=english)
    with pytest.raises(UserError, match="is set up to write en_XX"):
        fed(fifty, "fr-de")
    assert fed(fifty, "fr-de", target_code="de_DE")["start"] == ["de_DE"]
    model = loose(older, "fr-it", source_code="fr_XX", target_code="it_IT")
    assert model.encode(["cat"]).subwords[0][-2:] == ["</s>", "fr_XX"]
    assert model.engine().start == [model.target_numbers["it_IT"]]


@pytest.mark.parametrize("family", ["mbart25", "mbart50"])
def test_an_unknown_family_with_codes_needs_them_stated(tmp_path, family):
    folder = tiny_model(tmp_path / "model", family)
    known, tokenizer = fed(folder), transformers.AutoTokenizer.from_pretrained(folder)
    edit(folder, "config", model_type="bart", tokenizer_class=type(tokenizer).__name__)
    with pytest.raises(UserError, match="Set `source_code` and `target_code`"):
        fed(folder, prefix="")
    found = fed(folder, source_code="en_XX", target_code="de_DE")
    assert {"first": "</s>"} | found == known


def test_a_prefix_that_is_a_special_token_stays_whole(tmp_path):
    folder = tiny_model(tmp_path / "model", "nllb")
    assert "fra_Latn" in loose(folder, prefix="fra_Latn ").encode(["cat"]).subwords[0]
    assert "fra_Latn" not in loose(folder).encode(["fra_Latn cat"]).subwords[0]


def test_madlad_knows_which_characters_it_lacks(tmp_path):
    model = loose(tiny_model(tmp_path / "model", "madlad"))
    assert model.lacking(["a", "✓"], "source") == ["✓"]
    assert model.encode(["cat ✓ dog"]).subwords[0].count("</s>") == 1


def test_fsmt_opens_without_the_positions_that_its_published_files_lack(tmp_path):
    whole = loose(folder := tiny_model(tmp_path / "model", "fsmt")).engine().model.state_dict()
    Path(folder, "model.safetensors").unlink()
    kept = {name: weight for name, weight in whole.items() if "embed_positions" not in name}
    torch.save(kept, Path(folder, "pytorch_model.bin"))
    found = loose(folder).engine().model.state_dict()
    assert len(kept) < len(whole) and all(np.allclose(found[n], whole[n]) for n in whole)


def test_an_empty_file_of_weights_is_named(tmp_path):
    Path(folder := tiny_model(tmp_path / "model", "t5"), "model.safetensors").unlink()
    Path(folder, "pytorch_model.bin").touch()
    with pytest.raises(UserError, match=r"cannot be loaded \(EOFError\)"):
        loose(folder, prefix="").engine()


# It has the interface of TranslateGemma's template: one part from the user, with listed codes.
TEMPLATE = """{%- set names = {"en": "English", "pt": "Portuguese", "pt-BR": "Portuguese",
    "zh": "Chinese", "zh-Hans": "Chinese", "zh-TW": "Chinese"} -%}
{%- if messages | length > 1 or messages[0].content is string -%}
{{ raise_exception("Give one part.") }}{%- endif -%}
{%- set part = messages[0].content[0] -%}
{{ names[part.source_lang_code] + ">" + part.target_lang_code + part.type + part.text }}"""


def test_translategemma_gets_its_languages_through_its_own_template(tmp_path):
    letters = ["<pad>", "<eos>", "<bos>", "<unk>", *map(chr, range(33, 127)), "▁"]
    tokenizer = transformers.GemmaTokenizer(vocab={s: n for n, s in enumerate(letters)}, merges=[])
    tokenizer.add_tokens(["<end_of_turn>"], special_tokens=True)
    tokenizer.chat_template = TEMPLATE
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    shape |= {"num_attention_heads": 2, "initializer_range": 1.0}
    text = shape | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 8}
    config = transformers.Gemma3Config(
        text_config=text, vision_config=shape | {"image_size": 32}, mm_tokens_per_image=4
    )
    torch.manual_seed(1)
    model = transformers.Gemma3ForConditionalGeneration(config).eval()
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path)
    spec = f"hf:{tmp_path}"
    for code, own in {"pt_BR": "pt-BR", "zh_CN": "zh-Hans", "zh_TW": "zh-TW"}.items():
        part = {"type": "text", "source_lang_code": "en", "target_lang_code": own, "text": "cat"}
        given = tokenizer.apply_chat_template(
            [{"role": "user", "content": [part]}], add_generation_prompt=True, return_tensors="pt"
        )
        wanted = model.generate(**given, max_new_tokens=4)[0, given["input_ids"].shape[1] :]
        system = open_system(spec, f"en-{code}", threads=1, max_tokens=4)
        assert system.answers(["cat"])[0].text == tokenizer.decode(wanted).strip()
        assert system.usage.input_tokens == given["input_ids"].shape[1]
    with pytest.raises(UserError, match="can take 2,048 tokens"):
        system.answers(["x" * 2048])
    with pytest.raises(UserError, match="has no language 'de'"):
        open_system(spec, "en-de")
    with pytest.raises(UserError, match="takes no `prompt`"):
        open_system(spec, "en-pt", prompt="{text}")


def test_an_answer_with_an_unknown_token_is_not_whole(tmp_path, monkeypatch):
    folder = tiny_model(tmp_path / "model", "t5")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    rows = tokenizer(["Hund", "✓Hund"])["input_ids"]
    monkeypatch.setattr(LanguageModel, "_generate", lambda *_: rows)
    system = open_system(f"hf:{folder}", "en-de", threads=1, prompt="to de: {text}")
    assert [one.whole for one in system.answers(["a", "ab"])] == [True, False]
