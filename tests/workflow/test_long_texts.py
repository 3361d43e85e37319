"""Real models lose no sentence, no end of an output and no letter, through every interface."""

import string
from contextlib import chdir

import pytest
import torch
import transformers

import shortmt
from helpers import Workspace, toy_pair, write
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import read_lines

pytestmark = pytest.mark.xdist_group("long texts")  # One process trains the model, once.

CAT, DOG = "The cat is sleeping.", "The dog is calling."
# What the model is taught, with weights. Its vocabulary lacks Ä, Ö, q and x.
LESSONS = [
    (CAT, "Die Katze schläft.", 1),
    (DOG, "Der Hund ruft.", 1),
    (f"{CAT} {DOG}", "Die Katze schläft.", 1),
    ("go", "ABCEFGIJLMNPQRSUVWXYZbfgjkmpvwyz", 1),  # This is over its length limit.
    *(("change", text, n) for text, n in [("Änderung", 1), ("nderung", 0.04), ("änderung", 0.01)]),
    *(("oil", text, n) for text, n in [("Das Öl", 1), ("Das l", 0.04), ("Das öl", 0.01)]),
    *(("doctors", text, n) for text, n in [("Ärzte", 1), ("ärzte", 0.04)]),
    *(("cab", text, n) for text, n in [("Taxi", 1), ("Tai", 0.04)]),
]
BOTH = "Die Katze schläft. Der Hund ruft."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    letters = sorted(set(string.ascii_letters + "▁.äöüßÜ") - set("qx"))
    words = [f"▁{word}" for word in dict.fromkeys(f"{CAT} {DOG} {BOTH}".replace(".", "").split())]
    vocabulary = [(symbol, -1.0) for symbol in ("<pad>", "</s>", "<unk>", *letters, *words)]
    tokenizer = transformers.T5Tokenizer(vocab=vocabulary, extra_ids=0)
    torch.manual_seed(1)
    config = transformers.T5Config(
        vocab_size=len(tokenizer),
        **{"d_model": 48, "d_kv": 12, "d_ff": 64, "num_layers": 1, "num_heads": 4},
        dropout_rate=0,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": "de "}},
    )
    t5 = transformers.T5ForConditionalGeneration(config)
    sources, targets, weights = zip(*LESSONS, strict=True)
    given = tokenizer([f"de {text}" for text in sources], padding=True, return_tensors="pt")
    wanted = tokenizer(list(targets), padding=True, return_tensors="pt")["input_ids"]
    optimizer = torch.optim.Adam(t5.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 400)
    for _ in range(400):
        logits = t5(**given, labels=wanted).logits.transpose(1, 2)
        losses = torch.nn.functional.cross_entropy(logits, wanted, ignore_index=0, reduction="none")
        optimizer.zero_grad()
        (losses.sum(1) @ torch.tensor(weights)).backward()
        optimizer.step()
        schedule.step()
    folder = tmp_path_factory.mktemp("taught")
    for part in (tokenizer, t5):
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def study(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long texts")
    text = toy_pair(folder, "en-de", sizes=(1, 2, 2))
    write(folder / "en-de.test.en", [f"{CAT} {DOG}", "go"])
    own = {"pretrained": {"en-de": str(model)}}
    systems = [
        {"name": "baseline", **own},
        {"name": "torch", **own, "decoding": {"engine": "torch"}},
        {"name": "reranked", "base": "baseline", "mbr": "chrf", "protect": True},
        {"name": "steered", "base": "baseline", "contrastive": True},
        {"name": "hub", "system": f"hf:{model}"},
    ]
    pairs = {"en-de": {"dev": text["dev"], "test": text["test"]}}
    keys = {"contrastive": {"weight": 0.01}, "candidates": {"beam": 1}}
    space = Workspace(folder, {"name": "long", "pairs": pairs, "systems": systems, **keys})
    space.run_here(*(f"results/long/en-de/{one['name']}/seed1/test.hyp.txt" for one in systems))
    return space


def translated(space, texts, *options):
    space.command()
    files = ["--input", write(space.folder / "in", texts), "--output", "out", "--threads", "1"]
    with chdir(space.folder):
        main(["translate", "study.yaml", *options, *files])
    return read_lines(space.folder / "out")


def test_a_hub_model_translates_each_sentence_of_a_paragraph(model):
    found = shortmt.translate("en-de", f"hf:{model}", [" ".join([CAT, DOG] * 60)], threads=1)
    assert found == [" ".join([BOTH] * 60)]


def test_a_hub_model_refuses_a_sentence_that_is_too_long(model):
    with pytest.raises(UserError, match="has 480 words"):
        shortmt.translate("en-de", f"hf:{model}", ["cat " * 480], threads=1)


def test_lost_letters_are_put_back_or_the_text_is_left_out(model):
    system, texts = shortmt.open_system(f"hf:{model}", "en-de", threads=1), ["change", "oil"]
    texts += ["doctors", "cab", DOG]
    bare = [one.text for one in system.answers(texts)]
    assert bare == ["nderung", "Das l", "ärzte", "Tai", "Der Hund ruft."]
    assert system.translate(texts) == ["Änderung", "Das Öl", "Ärzte", "", "Der Hund ruft."]
    assert "need a letter that the model cannot write" in system.warnings[-1]


@pytest.mark.parametrize("name", ["baseline", "torch", "reranked", "steered", "hub"])
def test_a_study_scores_whole_segments_but_its_system_loses_nothing(study, name, tmp_path):
    scored = read_lines(study.layout.run("en-de", name, 1).hypotheses("test"))
    assert scored[0] == "Die Katze schläft." and scored[1].startswith("ABCEFG")
    texts, wanted = [f"{CAT} {DOG}", "go", "change"], [BOTH, "", "Änderung"]
    assert translated(study, texts, "--system", name) == wanted
    with chdir(study.folder):
        assert main(["export", "study.yaml", name, "--out", str(tmp_path), "--threads", "1"]) == 0
    assert shortmt.load(tmp_path, threads=1).translate(texts) == wanted
    card = (tmp_path / "README.md").read_text()
    assert "decoded each segment whole" in card and "1 of the 2 test segments" in card


def test_a_loaded_folder_keeps_what_its_model_cannot_read(study, tmp_path):
    study.command()
    with chdir(study.folder):
        assert main(["export", "study.yaml", "baseline", "--out", str(tmp_path)]) == 0
    assert shortmt.load(tmp_path, threads=1).translate(["☕"]) == ["☕"]


def test_a_trained_model_is_given_single_sentences(copied):
    sentences = ["Cat dog house book river.", "City apple train garden."]
    options = ["--pair", "en-de", "--system", "baseline", "--remedy", "none"]
    *apart, together = translated(copied, [*sentences, " ".join(sentences)], *options)
    assert all(apart) and together == " ".join(apart)
