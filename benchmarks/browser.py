"""Times the report's example browser on 10,000 made-up segments and 10 systems. Needs Chromium."""

import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import Missing

import shortmt
from shortmt.files import write_lines
from shortmt.progress import start_logging

SEGMENTS, SYSTEMS = 10_000, 10
ACTIONS = [
    ("bucket", ""),
    ("error", "over"),
    ("order", "change"),
    ("search", "ab"),
    ("search", "abc"),
]
# Sets a field, and waits until the result has been painted.
ACT = """async ([name, value]) => {
    const field = document.querySelector(`[name=${name}]`), start = performance.now();
    field.value = value;
    field.dispatchEvent(new Event("input", {bubbles: true}));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def write_report(folder: Path) -> Path:
    chance = random.Random(1)
    words = [
        "".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(2, 9))) for _ in range(5000)
    ]
    references = [chance.choices(words, k=chance.randint(1, 35)) for _ in range(SEGMENTS)]

    def write(name: str, changed: float) -> Path:
        lines = (
            " ".join(
                " ".join(chance.choices(words, k=chance.randint(0, 2)))
                if chance.random() < changed
                else word
                for word in line
            )
            for line in references
        )
        write_lines(folder / name, lines)
        return folder / name

    systems = [write(f"system{n}", 0.3) for n in range(SYSTEMS)]
    found = shortmt.diagnose(
        "en-de",
        write("source", 1),
        systems,
        write("reference", 0),
        tokenized=True,
        overrule=["language"],
    )
    return found.write(folder)


@contextmanager
def opened(report: Path) -> Iterator[tuple[Page, float]]:
    """The report in Chromium, with the seconds until it showed its first examples."""
    if not (program := shutil.which("chromium")):
        raise Missing("put `chromium` on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector(".segment")
        yield page, time.perf_counter() - start


def main() -> None:
    start_logging()
    with (
        tempfile.TemporaryDirectory() as folder,
        opened(report := write_report(Path(folder))) as (page, seconds),
    ):
        print(f"opening {report.stat().st_size / 1e6:.0f} MB: {seconds:.2f} s")
        for name, value in ACTIONS:
            print(f"{name} = {value!r}: {page.evaluate(ACT, [name, value]):.0f} ms")


if __name__ == "__main__":
    main()
