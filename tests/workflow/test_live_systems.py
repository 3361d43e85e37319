"""Systems that a SPEC names, in a study, and Hugging Face models with no study."""

import json
import sys
from pathlib import Path

import pytest
import torch
import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode

from helpers import Workspace, run, toy_pair
from mock_server import serving
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.systems.live import open_client
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Contrasted, Segment
from shortmt.systems.vocabulary import characters_of
from shortmt.translation import open_system
from tiny_models import FAMILIES, tiny_model

KEY = "sk-made-up-for-this-test"


def study_of(folder, *systems):
    pairs = {"en-de": {"halves": toy_pair(folder, "en-de", sizes=(1, 1, 8))["test"]}}
    keys = {"buckets": {"edges": [5]}, "statistics": {"resamples": 100}}
    return Workspace(folder, {"name": "live", "pairs": pairs, "systems": list(systems), **keys})


def test_a_study_compares_a_command_a_server_and_a_model(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "t.sh").write_text("cat")
    model = tiny_model(tmp_path / "model", "t5")
    with serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        space = study_of(
            tmp_path,
            {"name": "baseline", "system": "command:sh t.sh"},
            {"name": "chat", "system": {"spec": f"openai:{server.url}/v1", "model": "m"}},
            {"name": "named", "system": f"hf:{model}"},
            {"name": "ready", "pretrained": {"en-de": model}},
        )
        space.run_here()
    sources = read_lines(space.layout.data("en-de").raw("test", "src"))
    names = [system["name"] for system in space.values["systems"]]
    copied, chat, named, ready = (
        read_lines(space.layout.run("en-de", name, 1).hypotheses("test")) for name in names
    )
    assert (copied, chat, named) == (sources, [text.upper() for text in sources], ready)

    provenance = read_json(space.layout.provenance)
    used = provenance["pairs"]["en-de"]["usage"]["chat"].values()
    assert sum(one["input_tokens"] for one in used) == 10 * len(server.posts) > 0
    for name in (model, f"hf:{model}"):
        start = f"en-de: The vocabulary of {name} lacks these characters of the target language"
        assert any(one.startswith(start) and "Ä" in one for one in provenance["warnings"])
    written = (file for file in space.layout.folder.rglob("*") if file.is_file())
    assert not any(KEY.encode() in file.read_bytes() for file in written)

    (tmp_path / "t.sh").write_text("rev")
    space.values["systems"][1]["system"]["model"] = "other"
    assert space.would_run()["translate"] == 4  # Dev and test, for the command and the server.


def test_commands_and_servers_load_no_torch(tmp_path):
    code = """if True:
        import sys
        from shortmt import open_system
        from shortmt.systems.live import chat, libretranslate
        assert open_system("command:cat", "en-de").translate(["a"]) == ["a"]
        assert not {"torch", "transformers", "snakemake", "subword_nmt"} & set(sys.modules)"""
    done = run([sys.executable, "-c", code], tmp_path)
    assert done.returncode == 0, done.stdout


def lost_characters(system, texts):
    return system.translator.lacking(characters_of(texts), "source")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_translation_model_names_what_it_loses_before_it_translates(tmp_path, family):
    spec, texts = f"hf:{tiny_model(tmp_path / 'model', family)}", ["cat {dog}", "", "cat\ndog"]
    system = open_system(spec, "en-de", threads=1, max_tokens=4)
    assert lost_characters(system, texts) == ["{", "}"] and "Ä" in system.translator.unwritable
    first = system.answers(texts)
    assert first[1].text == "" and first[2].text.count("\n") == 1
    assert system.warnings[0].endswith("in 1 of 3 strings and will be lost: { }")
    again = open_system(spec, "en-de", threads=1, max_tokens=4)
    assert again.answers(texts) == first and (again.usage.calls, again.usage.cache_hits) == (0, 3)


def test_a_translation_model_counts_the_tokens_of_each_call_once(tmp_path):
    spec, counts = f"hf:{tiny_model(tmp_path / 'model', 'm2m')}", []
    for size in (1, 2):
        system = open_system(spec, "en-de", threads=1, max_tokens=3, batch_size=size, cache=False)
        system.answers(["cat dog", "house"])
        counts.append((system.usage.input_tokens, system.usage.output_tokens))
    assert counts[0] == counts[1] and all(counts[0])


def test_max_tokens_limits_a_remedys_search_as_it_does_the_usual_one(tmp_path):
    # On an untrained model, the two engines agree only in greedy search.
    spec = Spec(spec=f"hf:{tiny_model(tmp_path / 'model', 'm2m')}", max_tokens=3, beam=1)
    client = open_client(spec, "en-de", 1)
    (usual,) = next(client.call(["cat dog"])).answers.values()
    (contrasted,) = client.answers([Segment("cat dog", search=Contrasted("house", 0))])
    assert usual.text and not usual.whole and contrasted == usual


def language_model(folder, chat_template=None, seed=1):
    letters = ["<|end|>", *sorted(bytes_to_unicode().values())]
    ends = dict.fromkeys(["eos_token", "bos_token", "unk_token"], "<|end|>")
    numbers = {letter: number for number, letter in enumerate(letters)}
    tokenizer = transformers.GPT2Tokenizer(vocab=numbers, merges=[], **ends)
    tokenizer.chat_template = chat_template
    torch.manual_seed(seed)
    shape = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 400, "initializer_range": 1.0}
    config = transformers.GPT2Config(
        vocab_size=len(letters), eos_token_id=0, bos_token_id=0, **shape
    )
    model = transformers.GPT2LMHeadModel(config).eval()
    for part in (tokenizer, model):
        part.save_pretrained(folder)
    return tokenizer, model


def test_a_language_model_that_lacks_weights_is_refused(tmp_path):
    _, model = language_model(tmp_path)
    kept = {name: weight for name, weight in model.state_dict().items() if "ln_f" not in name}
    model.save_pretrained(tmp_path, state_dict=kept)
    with pytest.raises(UserError, match=r"cannot be loaded \(it lacks transformer.ln_f.bias\)"):
        open_system(f"hf:{tmp_path}", "en-de", threads=1, prompt="{text}").answers(["cat"])


@pytest.mark.parametrize("template", [None, "{% for m in messages %}{{ m.content }}{% endfor %}"])
def test_a_language_model_answers_in_a_batch_as_it_does_alone(tmp_path, template):
    tokenizer, model = language_model(tmp_path, template)
    spec, texts = f"hf:{tmp_path}", ["cat", "a much longer text", "Öl"]
    system = open_system(spec, "en-de", threads=1, prompt="{target}: {text}=", max_tokens=6)
    for text, answer in zip(texts, system.answers(texts), strict=True):
        given = tokenizer(f"German: {text}=", return_tensors="pt")
        alone = model.generate(**given, max_new_tokens=6)[0, given["input_ids"].shape[1] :]
        assert answer == (tokenizer.decode(alone).strip(), False)
    counts = {"calls": 1, "cut_off": 3, "input_tokens": 3 * 9 + 3 + 18 + 3, "output_tokens": 18}
    assert system.usage.counts().items() >= counts.items() and not lost_characters(system, texts)
    with pytest.raises(UserError, match="can take 399 tokens"):
        system.answers(["x" * 400])

    language_model(tmp_path, template, seed=2)
    retrained = open_system(spec, "en-de", threads=1, prompt="{target}: {text}=", max_tokens=6)
    retrained.answers(texts)
    assert retrained.usage.cache_hits == 0


def test_a_model_without_a_chat_template_needs_a_prompt_and_stops_at_a_line_break(tmp_path):
    tokenizer, model = language_model(tmp_path)
    with pytest.raises(UserError, match="Give it a prompt"):
        open_system(f"hf:{tmp_path}", "en-de")
    with torch.no_grad():  # The last layer now always points at the line break.
        (line_break,) = tokenizer("\n")["input_ids"]
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(model.transformer.wte.weight[line_break].mul_(9))
    model.save_pretrained(tmp_path)
    system = open_system(f"hf:{tmp_path}", "en-de", threads=1, prompt="{text}")
    assert system.answers(["cat"]) == [("", True)] and system.usage.output_tokens == 1


def test_a_translation_model_is_not_asked_for_another_pair(tmp_path):
    spec = f"hf:{tiny_model(tmp_path / 'model', 't5')}"
    with pytest.raises(UserError, match="does not say how to ask it for en-fr"):
        open_system(spec, "en-fr").translate(["cat"])
    prompted = open_system(spec, "en-fr", threads=1, prompt="to {target}: {text}", max_tokens=3)
    assert len(prompted.answers(["cat", "dog house"])) == 2 and prompted.usage.calls == 1
    config = Path(spec.removeprefix("hf:"), "config.json")
    config.write_text(json.dumps(read_json(config) | {"quantization_config": {"bits": 4}}))
    with pytest.raises(UserError, match="quantised"):
        open_system(spec, "en-de").translate(["cat"])


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ({"model.safetensors": None}, "lacks config.json or the weights"),
        ({"model.safetensors": "cut short"}, "model in .* cannot be loaded"),
        ({"tokenizer.json": None, "tokenizer_config.json": None}, "it has no vocabulary"),
        ({"config.json": "{"}, "config.json is not JSON"),
    ],
)
def test_a_damaged_translation_model_is_named(tmp_path, damage, said):
    folder = Path(tiny_model(tmp_path / "model", "t5"))
    for name, text in damage.items():
        (folder / name).write_text(text) if text else (folder / name).unlink()
    with pytest.raises(UserError, match=said):
        open_system(f"hf:{folder}", "en-de", threads=1).answers(["cat"])


def test_a_model_is_found_by_its_name_in_hugging_faces_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    home, commit = tmp_path / "models--ours--tiny", "0" * 40
    language_model(home / "snapshots" / commit)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(commit)
    named, direct = (
        open_system(spec, "en-de", threads=1, prompt="{text}", max_tokens=2, cache=False)
        for spec in ("hf:ours/tiny", f"hf:{home}/snapshots/{commit}")
    )
    assert named.answers(["cat"]) == direct.answers(["cat"])
    with pytest.raises(UserError, match="'ours/other' is no folder, and the Hub did not give it"):
        open_system("hf:ours/other", "en-de").answers(["cat"])


def test_a_prompt_that_nearly_fills_the_model_shortens_no_other_answer(tmp_path):
    language_model(tmp_path)
    system = open_system(
        f"hf:{tmp_path}", "en-de", threads=1, prompt="{text}", max_tokens=6, cache=False
    )
    assert system.answers(["cat", "x" * 397])[:1] == system.answers(["cat"])


def test_a_chat_template_that_refuses_the_messages_is_quoted(tmp_path):
    language_model(tmp_path, "{{ raise_exception('System role not supported') }}")
    with pytest.raises(UserError, match=r"System role not supported.* a prompt of your own"):
        open_system(f"hf:{tmp_path}", "en-de", threads=1).answers(["cat"])
