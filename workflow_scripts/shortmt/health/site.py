"""`shortmt doctor` on SLURM: whether it would take the profile's jobs, and see them through."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from shortmt.cluster import costs, slurm
from shortmt.cluster.groups import LOCAL, group_of
from shortmt.errors import UserError, suggest
from shortmt.health.finding import Finding, fault, note, ok
from shortmt.health.pending import STAGES, Pending
from shortmt.study.schema import Study

LONGEST_POLL = 180  # Seconds. Snakemake's executor waits up to this long between looks.
RULES = {stage: rule for rule, stage in STAGES.items()}


def read_profile(folder: Path) -> dict[str, Any]:
    file = folder / "config.yaml"
    try:
        profile = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"{file} cannot be read as a profile: {error}") from None
    if not isinstance(profile, dict):
        raise UserError(f"{file} holds no profile. Start from profiles/slurm/config.yaml.")
    for rule in _mapping(profile.get("set-resources")):
        if not str(own_resources(profile, rule).get("gpu", 0)).isdecimal():
            raise UserError(f"{file}: {rule}'s `gpu` is a number. Give the type as `gpu_model`.")
    return profile


def _mapping(written: Any) -> dict[str, Any]:
    """Snakemake also takes a list of `key=value`."""
    return (
        dict(one.split("=", 1) for one in written) if isinstance(written, list) else written or {}
    )


def own_resources(profile: dict[str, Any], rule: str) -> dict[str, Any]:
    return _mapping(_mapping(profile.get("set-resources")).get(rule))


def _minutes(runtime: Any) -> int:
    from snakemake.resources import Resource

    return int(Resource("runtime", runtime).value)


def _requests(study: Study, profile: dict[str, Any], jobs: Sequence[Pending]) -> dict[str, Any]:
    """For each rule, the longest SLURM job that holds it, as asked for on a first attempt."""
    defaults, submitted = _mapping(profile.get("default-resources")), dict[Any, Any]()
    for job in (job for job in jobs if job.stage not in LOCAL):
        rule = RULES.get(job.stage, job.stage)
        own, expected = own_resources(profile, rule), costs.cost(study, job.stage, job.wildcards)
        asked = defaults | costs.request(expected, job.stage, 1, int(own.get("gpu", 1))) | own
        asked |= {"rule": rule, "runtime": _minutes(asked["runtime"])}
        group = submitted.setdefault(group_of(job.stage, job.wildcards) or job.log, asked)
        if group is not asked:
            group["runtime"] += asked["runtime"]
            group["mem_mb"] = max(group["mem_mb"], asked["mem_mb"])
    return {one["rule"]: one for one in sorted(submitted.values(), key=lambda x: x["runtime"])}


def _try(study: Study, asked: dict[str, Any], partitions: dict[str, float]) -> Finding | None:
    rule, named = asked["rule"], asked.get("slurm_partition")
    default = next((name[:-1] for name in partitions if name.endswith("*")), "")
    limits = {name.rstrip("*"): limit for name, limit in partitions.items()}
    for name in str(named or default).split(","):
        if name not in limits:
            return fault(
                f"There is no partition '{name}'. Set `slurm_partition`. {suggest(name, limits)}"
            )
        if 60 * asked["runtime"] > limits[name]:
            return fault(
                f"{rule} asks for {asked['runtime']:,} min, and '{name}' allows "
                f"{limits[name] / 60:,.0f}. Lower its `runtime` under `set-resources`, or choose "
                "another partition."
            )
    nodes = asked.get("submitit_nodes", 1) if study.launcher == "submitit" else 1
    gpus = ":".join(str(asked[key]) for key in ("gpu_model", "gpu") if asked.get(key))
    options = {"partition": named, "account": asked.get("slurm_account"), "mem": asked["mem_mb"]}
    options |= {"time": asked["runtime"], "gpus-per-node": gpus, "qos": asked.get("qos")}
    options |= {"nodes": nodes if rule == "train_neural" else 1}
    flags = [f"--{key}={value}" for key, value in options.items() if value]
    try:
        slurm.ask("sbatch", "--test-only", *flags, "--wrap=true")
    except slurm.NoAnswer as error:
        return fault(
            f"SLURM would refuse {rule} ({' '.join(flags)}): {error.said}. Set the profile's "
            "`gpu`, `gpu_model`, `mem_mb` or account to what `sinfo -o '%P %G %m'` and "
            "`sshare -U` list."
        )
    return None


def _settings(study: Study, found: dict[str, str]) -> Iterator[Finding]:
    accounting = "slurmdbd" in found.get("AccountingStorageType", "")
    yield ok(
        f"SLURM {found.get('SLURM_VERSION')} answers, with{'' if accounting else 'out'} accounting."
    )
    age = int(found.get("MinJobAge", "300").split()[0])
    if 0 < age <= LONGEST_POLL:
        cure = "Set `slurm-status-command: sacct`" if accounting else "Ask for MinJobAge=300"
        level = note if accounting else fault
        yield level(f"SLURM forgets a job after {age} s, so Snakemake may miss its end. {cure}.")
    if "CANCEL" in found.get("PreemptMode", "") and study.launcher != "submitit":
        yield fault(
            "Pre-empted jobs are cancelled here, and Snakemake's executor would wait for them for "
            "ever. Use partitions that are not pre-empted, or for training `launcher: submitit`."
        )


def cluster(study: Study, profile: dict[str, Any], jobs: Sequence[Pending]) -> Iterator[Finding]:
    try:
        yield from _settings(study, slurm.configuration())
        listed = slurm.ask("sinfo", "--noheader", "--format=%P %l").splitlines()
    except slurm.NoAnswer as error:
        yield fault(str(error))
        return
    partitions = {name: slurm.seconds(limit) for name, limit in map(str.split, listed)}
    requests = _requests(study, profile, jobs)
    faults = [_try(study, asked, partitions) for asked in requests.values()]
    yield from dict.fromkeys(filter(None, faults))
    if requests and not any(faults):
        yield ok(f"`sbatch --test-only` accepts the largest job of each of {len(requests)} kinds.")
