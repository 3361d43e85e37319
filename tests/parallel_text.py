"""A small test set of real English and German, for the checks that know languages."""

import random

from helpers import write

SUBJECTS = [
    ("My brother", "Mein Bruder", "Mon frère"),
    ("The old teacher", "Der alte Lehrer", "Le vieux professeur"),
    ("She", "Sie", "Elle"),
    ("Our neighbour from the second floor", "Unsere Nachbarin aus dem zweiten Stock", "La voisine"),
    ("A child", "Ein Kind", "Un enfant"),
    ("Nobody", "Niemand", "Personne ne"),
]
VERBS = [
    ("opens", "öffnet", "ouvre"),
    ("is looking for", "sucht", "cherche"),
    ("sells", "verkauft", "vend"),
    ("describes", "beschreibt", "décrit"),
    ("cleans", "säubert", "nettoie"),
]
OBJECTS = [
    ("it", "es", "cela"),
    ("the green door", "die grüne Tür", "la porte verte"),
    ("a book about the history of Europe", "ein Buch über die Geschichte Europas", "un livre"),
    ("your suitcase", "deinen Koffer", "ta valise"),
    ("the shop", "das Geschäft", "le magasin"),
    ("all windows", "alle Fenster", "toutes les fenêtres"),
]
_CHANCE = random.Random(1)
_PARTS = [[_CHANCE.choice(some) for some in (SUBJECTS, VERBS, OBJECTS)] for _ in range(80)]
ENGLISH, GERMAN, FRENCH = (
    [" ".join(part[side] for part in parts) + "." for parts in _PARTS] for side in range(3)
)
GOOD = [text.replace("verkauft", "verkaufte") for text in GERMAN]
BAD = [text.replace(" die ", " der ").replace(".", " bitte.") for text in GOOD]


def save(folder, **named):
    for name, lines in named.items():
        write(folder / name, lines)


def shifted(lines):
    return [*lines[:10], *lines[11:], "Ende."]
