import shutil
from itertools import product

import pytest

from collecting import attempt, collected
from debian_archive import deb, mo, publish
from helpers import write
from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.formats.prepared import read_segments
from shortmt.study.schema.load import validate
from shortmt.text.sentences import sentence_pairs

ALL_IN_TRAIN = {"dev": 0, "test": 0}
KITE = {
    "en": "viewer for kites\nKite shows kites, e.g. Delta kites. It is\nquick.\n.\nIt has:\n"
    " * a long\n   tail\n * OpenGL\n.\nhttps://kite.example",
    "de": "Betrachter für Drachen\nKite zeigt Drachen, z.B. Deltas. Es ist flott.\n.\nEs hat:\n"
    " - einen langen Schwanz\n - OpenGL\n.\nhttps://kite.example",
    "ja": "凧のビューア\nKite は凧を表\n示します。速いです。\n.\n特徴:\n * 長い尾\n * OpenGL\n.\nhttps://kite.example",
    "pt_BR": "visualizador de pipas\nKite mostra pipas.",
}
KITE_BODY = "Kite shows kites, e.g. Delta kites. It is quick. It has: a long tail OpenGL https://kite.example"


def titled(name, source, title):
    return name, source, {"en": f"{title}\nAbout {name}.", "de": f"DE {title}\nÜber {name}."}


def training(folder, source):
    """A pair whose training set is all of `source`."""
    source = source | ({"packages": ALL_IN_TRAIN} if "debian" in source else {})
    held_out = {s: {"file": write(folder / f"{s}.tsv", [f"{s}\tx"])} for s in ("dev", "test")}
    return {"train": source, **held_out}


@pytest.fixture
def debian(server):
    return {"debian": "toy", "archive": server.url, "text": "titles"}


def test_a_title_has_its_body_as_context_in_either_direction(server, debian, tmp_path):
    debian["sha256"] = publish(server.folder, [("kite", "kite", KITE)])
    found = collected(tmp_path, training(tmp_path, debian))
    assert found.pairs("train") == [("viewer for kites", "Betrachter für Drachen")]
    assert (found.contexts("train"), found.contexts("test")) == ([KITE_BODY], [""])
    recorded = read_json(found.data.collected)["sources"]
    assert recorded[f"{server.url}/dists/toy/InRelease"] == debian["sha256"]
    assert f"{server.url}/dists/toy/main/i18n/Translation-de.bz2" in recorded

    found = collected(tmp_path, training(tmp_path, debian), "pt-BR-en")
    assert found.pairs("train") == [("visualizador de pipas", "viewer for kites")]
    assert found.contexts("train") == ["Kite mostra pipas."]
    assert len(server.requests) == len(set(server.requests)) == 5


def test_bodies_are_paired_by_paragraph_and_list_item_or_by_sentence(server, debian, tmp_path):
    uneven = {"en": "mail\nOne.\n.\nTwo.", "de": "Post\nEins. Zwei."}
    unfinished = {"en": "clock\nIt ticks.", "de": "Uhr\n<trans>"}
    publish(
        server.folder, [("kite", "kite", KITE), ("mail", "mail", uneven), ("c", "c", unfinished)]
    )
    listed = [("It has:", "Es hat:"), ("a long tail", "einen langen Schwanz")]
    first = ("Kite shows kites, e.g. Delta kites.", "Kite zeigt Drachen, z.B. Deltas.")

    found = collected(tmp_path, training(tmp_path, debian | {"text": "paragraphs"}))
    whole = f"{first[0]} It is quick.", f"{first[1]} Es ist flott."
    assert (found.pairs("train"), found.contexts("train")) == ([whole, *listed], [""] * 3)
    assert found.dropped == {"unaligned": 2, "untranslated": 3}

    found = collected(tmp_path, training(tmp_path, debian | {"text": "sentences"}))
    assert found.pairs("train") == [first, ("It is quick.", "Es ist flott."), *listed]


def test_a_pair_without_english_is_joined_through_it(server, debian, tmp_path):
    publish(server.folder, [("kite", "kite", KITE)])
    found = collected(tmp_path, training(tmp_path, debian | {"text": "sentences"}), "ja-de")
    assert found.pairs("train") == [
        ("Kite は凧を表示します。", "Kite zeigt Drachen, z.B. Deltas."),
        ("速いです。", "Es ist flott."),
        ("特徴:", "Es hat:"),
        ("長い尾", "einen langen Schwanz"),
    ]


@pytest.mark.parametrize(
    "target", ["Ja, und es ist dazu sehr lang.", "Ja, es ist ziemlich lang. Ja."]
)
def test_sentences_that_may_not_match_stay_together(target):
    source = "Yes. It is also very long."
    assert sentence_pairs(source, target, ("en", "de")) == [(source, target)]


def test_of_near_duplicate_titles_the_shortest_is_kept(server, debian, tmp_path):
    titles = [
        ("libz-dev", "z", "zip library (development files)"),
        ("libz", "z", "zip library"),
        ("libz-doc", "z", "zip library - manual and many examples"),
        ("z-fr", "z", "French words for the zip tool"),
        ("z-it", "z", "Italian words for the zip tool"),
        ("z-gui", "z", "window that unpacks archives"),
        ("zed", "zed", "Zip library 2 (runtime)"),
        ("zoo", "zoo", "Italian words for the zoo tool"),
    ]
    publish(server.folder, [titled(*one) for one in titles])
    found = collected(tmp_path, training(tmp_path, debian))
    assert found.sources("train") == [titles[index][2] for index in (1, 3, 5, 7)]
    assert found.dropped == {"near-duplicate": 4}


def test_a_source_package_is_one_document_in_one_split(server, debian, tmp_path):
    names = ["".join(letters) for letters in product("abcde", "fghij")]
    publish(
        server.folder,
        [titled(name, f"{name}-11", f"{name} editor") for name in names]
        + [titled(f"{name} old", f"{name}-9.1", f"fonts for {name}") for name in names],
    )

    def families(seed):
        titles = debian | {"packages": {"dev": 0.2, "test": 0.3, "seed": seed}}
        bodies = titles | {"text": "paragraphs"}
        keys = {"train": bodies, "dev": [titles, bodies], "test": [titles, bodies]}
        found = collected(tmp_path, keys)
        words = {split: " ".join(found.sources(split)).replace(".", "").split() for split in keys}
        return found, {split: set(names) & set(own) for split, own in words.items()}

    found, splits = families(1)
    assert sorted(name for own in splits.values() for name in own) == names
    assert all(text.startswith("About") for text in found.sources("train"))
    assert found.space.stage("prepare", pair="en-de") == 0
    documents = read_segments(found.data, "test").groupby("document")["part"].agg(list)
    assert documents.tolist() == [["titles", "titles", "paragraphs"]] * len(splits["test"])
    assert families(1)[1] == splits != families(2)[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test": {"packages": {"seed": 2}}}, "differs between the pair's Debian sources"),
        ({"test": {"packages": {"dev": 0.6, "test": 0.6}}}, "add up to more than 1"),
        ({"test": {"archive": "deb.debian.org"}}, "must start with https://"),
        ({"test": {"text": "help"}}, "Valid here: titles, paragraphs, sentences"),
    ],
)
def test_a_study_that_could_not_work_is_refused(keys, message):
    source = {"debian": "toy", "text": "titles"}
    pair = {split: source | keys.get(split, {}) for split in ("train", "dev", "test")}
    with pytest.raises(UserError, match=message):
        validate({"name": "s", "pairs": {"en-de": pair}})


def test_a_point_release_is_noticed_and_explained(server, debian, tmp_path, capsys):
    pinned = debian | {"sha256": publish(server.folder, [titled("a", "a", "one")])}
    publish(server.folder, [titled("a", "a", "two")])
    assert attempt(tmp_path, training(tmp_path, pinned))[0] == 2
    error = capsys.readouterr().err
    assert f"where {pinned['sha256']} is expected" in error
    assert "snapshot.debian.org" in error

    (server.folder / "dists/toy/main/i18n/Translation-de.bz2").write_bytes(b"other")
    assert attempt(tmp_path, training(tmp_path, debian))[0] == 2
    assert "Translation-de.bz2 could not be downloaded: its sha256" in capsys.readouterr().err


def test_each_sources_checksum_is_checked(server, debian, tmp_path, capsys):
    publish(server.folder, [titled("a", "a", "one")])
    assert attempt(tmp_path, {"corpus": [debian, debian | {"sha256": "0" * 64}]})[0] == 2
    assert "differ in their `sha256`" in capsys.readouterr().err


def test_a_missing_language_or_a_proxys_page_is_named(server, debian, tmp_path, capsys):
    publish(server.folder, [("kite", "kite", KITE)])
    assert attempt(tmp_path, {"corpus": debian}, "en-pt")[0] == 2
    assert "has no descriptions for pt. Remove the source, or set" in capsys.readouterr().err

    (server.folder / "dists/page").mkdir()
    write(server.folder / "dists/page/InRelease", ["<html>Please log in</html>"])
    assert attempt(tmp_path, {"corpus": debian | {"debian": "page"}})[0] == 2
    assert "is not the file of a Debian release" in capsys.readouterr().err


def test_a_mirror_spares_the_network(server, debian, tmp_path):
    publish(server.folder, [("kite", "kite", KITE)])
    mirror = shutil.copytree(server.folder, tmp_path / "mirror")
    (mirror / "dists/toy/InRelease").rename(mirror / "host_debian_dists_toy_InRelease")
    found = collected(tmp_path, training(tmp_path, debian), mirror=mirror)
    assert (found.sources("train"), server.requests) == (["viewer for kites"], [])


def interface(locale, messages):
    return deb({f"usr/lib/libreoffice/resource/{locale}/LC_MESSAGES/sw.mo": mo(messages)})


def test_libreoffices_interface_loses_its_access_keys(server, tmp_path):
    german = [
        ("STR_A", "~Open", "Ö~ffnen"),
        ("STR_B", "Page %1 of FILE_NAME", "Seite %1 von FILE_NAME"),
        ("dialog|ok", "_OK", "_OK"),
        ("other|ok", "O_K", "OK"),
    ]
    debs = {
        "libreoffice-l10n-de": interface("de", german),
        "libreoffice-l10n-zh-tw": interface("zh_TW", [("dialog|ok", "_OK", "確定(_O)")]),
    }
    publish(server.folder, debs=debs)
    source = {"libreoffice": "toy", "archive": server.url, "text": "interface"}
    found = collected(tmp_path, training(tmp_path, source))
    assert found.pairs("train") == [("Open", "Öffnen"), ("OK", "OK")]
    assert found.contexts("train") == ["STR_A", "dialog|ok"]
    assert found.dropped == {"markup": 1, "duplicate": 1}
    found = collected(tmp_path, training(tmp_path, source | {"keep_markup": True}), "de-en")
    assert found.pairs("train")[1] == ("Seite %1 von FILE_NAME", "Page %1 of FILE_NAME")
    assert collected(tmp_path, training(tmp_path, source), "zh-TW-de").pairs("train") == [
        ("確定", "OK")
    ]


def help_package(locale, body):
    page = f"<html><body><p>Menu {locale}</p>{body}</body></html>"
    return deb({f"usr/share/libreoffice/help/{locale}/text/shared/a.html": page.encode()})


def test_libreoffices_help_is_paired_by_id(server, tmp_path, capsys):
    key = (
        '<span class="switchinline"><span hidden id="MAC1">Command</span>'
        '<span hidden id="default1">{}</span></span>'
    )
    english = (
        f'<h1 id="hd_id1">Size</h1><p id="par_id2">Press {key.format("Ctrl")}+A.<br>Wait.</p>'
        '<p id="par_id3">Not translated.</p><p id="par_id4">Only here.</p>'
    )
    german = (
        f'<p id="par_id2">Erst <b>{key.format("Strg")}</b>+A. Warten.</p>'
        '<h1 id="hd_id1">Gr&ouml;ße</h1><p id="par_id3">Not translated.</p>'
    )
    debs = {
        "libreoffice-help-en-us": help_package("en-US", english),
        "libreoffice-help-de": help_package("de", german),
        "libreoffice-help-fr": deb({}, "data.tar.gz")[:100],
    }
    publish(server.folder, debs=debs)
    keys = training(tmp_path, {"libreoffice": "toy", "archive": server.url, "text": "help"})
    found = collected(tmp_path, keys)
    expected = [("Size", "Größe"), ("Press Ctrl+A. Wait.", "Erst Strg+A. Warten.")]
    assert (found.pairs("train"), found.dropped) == (expected, {"untranslated": 2})
    assert attempt(tmp_path, keys, "en-fr")[0] == 2
    assert "is not a Debian package" in capsys.readouterr().err
