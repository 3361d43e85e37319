"""Constants that release 0.1.0 exported from `flags`. Only programs written for it use them."""

import re

from shortmt.text.countable import HAN

PLACEHOLDER = re.compile(
    r"""
      (?<!\d) % (?: \d+\$ | \(\w+\) )? [-+#0]* \d* (?:\.\d+)? l{0,2} [sdifux@] (?![a-z]{2})
    | (?<!\d) % \d+ (?![\d%A-Fa-f])            # Qt's %1
    | \{\{ [^{}]+ \}\} | [$%]? \{ [\w.:!$,-]* \}
    | </? [A-Za-z0-9][\w:-]* (?: \s+ [\w:-]+ = [^<>]* )? \s* /?>
    | \#[A-Z][A-Z_]+\# | __[A-Z][A-Z0-9_]*__
    """,
    re.VERBOSE,
)
ATTRIBUTES = re.compile(r"\s+[\w:-]+=[^<>]*")
WORD = re.compile(rf"[{HAN}\u3040-\u30ff]|[^\W_{HAN}\u3040-\u30ff]+")
LETTERS_PER_HAN = 4
MAYBE_WIDE = re.compile("[\u1100-\u11ff\u2e80-\U0010ffff]")
