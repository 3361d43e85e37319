"""The `report` stage: writes a study's HTML report from its tables."""

from shortmt.files import read_json
from shortmt.report.findings import findings, human_floor
from shortmt.report.page import Part, write_report
from shortmt.statistics.tables import build
from shortmt.study.papers.likeness import beside_the_paper
from shortmt.study.papers.results import Results
from shortmt.study.place import Place
from shortmt.study.plan import ReportJob
from shortmt.study.reporting.analyses import analysis_findings
from shortmt.study.schema import study_in
from shortmt.study.tables.human import against_first_reference
from shortmt.tsv import read_table


def run(job: ReportJob, place: Place) -> None:
    layout = place.layout
    provenance = read_json(layout.provenance)
    tables = {name: read_table(layout.table(name)) for name in job.tables}
    results = Results(layout, job.pairs, job.buckets, job.statistics, tables)
    parts: list[Part] = []
    scoring = study_in(provenance["study"]).scoring
    for pair in results.names:
        evidence, own = results.evidence(pair), results.of_pair(pair)
        signatures = provenance["pairs"][pair]["signatures"]
        said = [
            *findings(evidence, own["comparisons"], own.get("gaps")),
            *beside_the_paper(own["summary"], own["corpus"]),
            *analysis_findings(evidence, own),
        ]
        if floor := against_first_reference(evidence, scoring):
            own, said = own | {"human": build("summary", [floor])}, said + human_floor(floor)
        parts.append(Part(evidence, own, said, signatures))
    study = provenance["study"]
    about = f"Study {study['name']}", study["description"], provenance["warnings"]
    write_report(layout.report, layout.figures, *about, parts, papers=results)
