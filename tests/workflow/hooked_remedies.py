"""A plug-in's remedies, one for each hook that `tests/plugin` does not show."""

from pathlib import Path

from shortmt import Remedy


class Halving(Remedy):
    halved: bool = False
    """Start from the base's matrices at half their size, and make one update."""

    def first_weights(self, weights):
        return {name: own / 2 if own.dim() == 2 else own for name, own in weights.items()}

    def updates(self, usual):
        return 1


class Skipping(Remedy):
    skipped: int = 0
    """Never draw this many of the first pairs."""

    def drawn(self, mix):
        return mix.without(range(self.skipped))


class Openings(Remedy):
    openings: int = 0
    """Add the first subwords of this many pairs."""

    def pieces(self, data):
        from shortmt.formats.pieces import Piece

        sides = (data.subwords("train", side).read_text().splitlines() for side in ("src", "tgt"))
        for line, source, target in zip(range(1, self.openings + 1), *sides, strict=False):
            yield Piece(line, 1, source.split()[:1], target.split()[:1])


class Tagging(Remedy):
    tagged: Path | None = None
    """A file with the form of a tag, which tells the model how many words the source has."""

    def local_files(self):
        return [self.tagged]

    def prefixes(self, sources):
        form = self.tagged.read_text().strip()
        return ([form.format(len(words.split()))] for words in sources.words)


class UsualSize(Remedy):
    usual_size: float = 0
    """Choose the candidate whose size is nearest to that of dev's references, times this."""

    def fit(self, dev):
        sizes = list(map(len, dev.references[0]))
        return {"usual_size": self.usual_size * sum(sizes) / len(sizes)}

    def rescore(self, scores, candidates, language):
        return 0 * scores - [abs(len(one.text) - self.usual_size) for one in candidates]
