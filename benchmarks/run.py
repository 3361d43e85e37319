"""`make bench`: each stage beside its peer, on the same input and cores."""

import sys
import tempfile
from pathlib import Path

import commands
import decoding
import preparing
import scoring
import semantic_speed
import starting
import training
import translating
from timing import BIN, ROOT, Missing, run


def plan(scratch: Path) -> None:
    for profile in ([], ["--profile", ROOT / "slurm"]):
        command = [BIN / "snakemake", "-n", "--snakefile", ROOT / "Snakefile", *profile]
        seconds = sorted(run(command, scratch).seconds for _ in range(3))[1]
        print(f"snakemake -n{' --profile slurm' * bool(profile)}: {seconds:.1f} s")


def script(name: str) -> None:
    print(run([sys.executable, Path(__file__).with_name(name)]).output, end="")


ROWS = {
    "ter": scoring.ter,
    "diagnose": scoring.diagnose,
    "translate": translating.translate,
    "translate-many": translating.translate_many,
    "diagnose-short": scoring.diagnose_short,
    "diagnose-two-lines": scoring.diagnose_two_lines,
    "diagnose-locales": scoring.diagnose_locales,
    "decode": decoding.decode,
    "sweep": decoding.sweep,
    "prepare": preparing.prepare,
    "memory": preparing.memory,
    "semantic": semantic_speed.semantic,
    "start-up": starting.start_up,
    "train": training.train,
    "train-demo": training.train_demo,
    "finetune": training.finetune,
    "epoch": training.epoch,
    "collate": training.collate,
    **commands.ROWS,
    "plan": plan,
    "probe": lambda scratch: script("probe.py"),
    "browser": lambda scratch: script("browser.py"),
    "prepare-growth": preparing.prepare_growth,
    "diagnose-growth": scoring.diagnose_growth,
    "diagnose-million": scoring.diagnose_million,
    "ter-everywhere": scoring.ter_everywhere,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"There is no row {unknown.pop()!r}. Choose from: {' '.join(ROWS)}")
    failed = 0
    for name in names or ROWS:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                ROWS[name](Path(scratch))
        except Missing as cure:
            print(f"{name}: not run: {cure}")
        except Exception as error:  # The other rows still run.
            print(f"{name}: FAILED. {error!r}")
            failed = 1
        sys.stdout.flush()
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
