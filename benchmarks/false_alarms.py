"""How often each flag is raised on human translations of software, language by language.

pip download --no-deps django==5.2.20
python benchmarks/false_alarms.py django-5.2.20-py3-none-any.whl [--half develop|test] [--show FLAG]
"""

import argparse
import statistics
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

from shortmt.formats.gettext import read_po
from shortmt.formats.streams import Input
from shortmt.metrics.flags import FLAGS, Context, flags_of
from shortmt.text import messages, scripts
from shortmt.text.cleaning import clean

FEWEST = 200  # Below this, one line is over the target.
TARGET = 0.5


def translations(wheel):
    """For each locale, its distinct sources, translations and syntaxes. Fuzzy ones are left out."""
    found = defaultdict(dict)
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        for name in sorted(name for name in archive.namelist() if name.endswith(".po")):
            locale, path = Path(name).parts[-3], Path(archive.extract(name, folder))
            for row in read_po(Input(path, every_form=True)):
                source, target = clean(row.cells["source"]), clean(row.cells["target"])
                if target and not row.cells["fuzzy"]:
                    syntax = f"{row.syntax} {row.form.syntax if row.form else ''}"
                    found[locale][source, target, syntax] = None
    return {
        locale: list(rows)
        for locale, rows in sorted(found.items())
        if len(rows) >= FEWEST and locale.partition("_")[0] != "en"
    }


def length_ratio(rows):
    """The median size of a translation against its source. It is near 1 if scripts are fair."""
    sizes = ([scripts.size(messages.plain(text)) for text in row[:2]] for row in rows)
    return statistics.median(target / source for source, target in sizes if source)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", help="a wheel with locale/*/LC_MESSAGES/*.po, from English")
    parser.add_argument("--half", choices=("develop", "test"), help="every second locale")
    parser.add_argument("--show", choices=FLAGS, nargs="+", default=[], help="print these lines")
    parser.add_argument("--no-syntax", action="store_true", help="ignore the format flags")
    options = parser.parse_args()
    locales = list(translations(options.wheel).items())
    if options.half:
        locales = locales[options.half == "test" :: 2]
    counts = {flag: {} for flag in FLAGS}
    print("locale", "lines", "length ratio", *FLAGS, sep="\t")
    for locale, rows in locales:
        raised = [
            flags_of(source, target, Context("" if options.no_syntax else syntax, "en", locale))
            for source, target, syntax in rows
        ]
        for flag in FLAGS:
            counts[flag][locale] = sum(one[flag] for one in raised), len(rows)
        rates = (f"{100 * counts[flag][locale][0] / len(rows):.2f}" for flag in FLAGS)
        print(locale, len(rows), f"{length_ratio(rows):.2f}", *rates, sep="\t")
        for row, one in zip(rows, raised, strict=True):
            for flag in filter(one.get, options.show):
                print("#", flag, *row, sep=" | ")
    print(f"\n{len(locales)} locales, {sum(len(rows) for _, rows in locales):,} lines")
    for flag, own in counts.items():
        rates = {locale: 100 * raised / lines for locale, (raised, lines) in own.items()}
        overall = 100 * sum(n for n, _ in own.values()) / sum(n for _, n in own.values())
        missed = [f"{locale} {rate:.2f}" for locale, rate in rates.items() if rate >= TARGET]
        print(f"{flag}: {overall:.2f}% in all, {max(rates.values()):.2f}% at most;", end=" ")
        print(f"{len(missed)} at {TARGET}% or more", *missed[:12], sep=", ")


if __name__ == "__main__":
    main()
