"""Builds a small made-up Debian archive, with the release `toy`."""

import bz2
import hashlib
import io
import lzma
import tarfile

import polib


def _sha256(content):
    return hashlib.sha256(content).hexdigest()


def _tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            item = tarfile.TarInfo(f"./{name}")
            item.size = len(content)
            tar.addfile(item, io.BytesIO(content))
    return packed.getvalue()


def deb(files, data="data.tar.gz"):
    # The control member has an odd size, so that it is padded.
    members = {"debian-binary": b"2.0\n", "control.tar.gz": b"odd", data: _tar(files)}
    return b"!<arch>\n" + b"".join(
        f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode()
        + content
        + b"\n" * (len(content) % 2)
        for name, content in members.items()
    )


def mo(messages):
    """A compiled catalogue of (context, English, translation)."""
    catalogue = polib.MOFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    for context, english, translated in messages:
        catalogue.append(polib.MOEntry(msgctxt=context, msgid=english, msgstr=translated))
    return catalogue.to_binary()


def publish(folder, descriptions=(), debs=None):
    """Write an archive, and return the SHA-256 of its `InRelease`.

    `descriptions` has a (package, source package, {locale: description}) for each package, and
    `debs` has the content of packages by name.
    """
    packages, translations, files = [], {}, {}
    for name, source, texts in descriptions:
        md5 = hashlib.md5(texts["en"].encode()).hexdigest()
        origin = f"Source: {source} (1.0-1)\n" if source != name else ""
        packages.append(f"Package: {name}\n{origin}Description-md5: {md5}\n")
        for locale, text in texts.items():
            field = f"Description-{locale}: " + text.replace("\n", "\n ")
            stanza = f"Package: {name}\nDescription-md5: {md5}\n{field}\n"
            translations.setdefault(locale, []).append(stanza)
    for name, content in (debs or {}).items():
        path = f"pool/main/{name}_7.4+deb1_all.deb"
        files[path] = content
        packages.append(f"Package: {name}\nFilename: {path}\nSHA256: {_sha256(content)}\n")
    indexes = {
        "main/binary-amd64/Packages.xz": lzma.compress("\n".join(packages).encode(), preset=0)
    }
    for locale, stanzas in translations.items():
        indexes[f"main/i18n/Translation-{locale}.bz2"] = bz2.compress("\n".join(stanzas).encode())
    listed = "".join(f" {_sha256(one)} {len(one):8} {name}\n" for name, one in indexes.items())
    indexes["InRelease"] = f"Codename: toy\nSHA256:\n{listed}".encode()
    files |= {f"dists/toy/{name}": content for name, content in indexes.items()}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return _sha256(indexes["InRelease"])
