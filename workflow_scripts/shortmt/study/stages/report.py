"""The `report` stage: writes a study's HTML report from its tables."""

from shortmt.files import read_json
from shortmt.report.folder import ResultsFolder
from shortmt.study.figures import report_outputs
from shortmt.study.papers.results import Results
from shortmt.study.place import Place
from shortmt.study.plan import ReportJob
from shortmt.study.reporting.page import study_page
from shortmt.tsv import read_table


def run(job: ReportJob, place: Place) -> None:
    layout = place.layout
    folder = ResultsFolder(layout.report.parent, report_outputs())
    folder.check([], [layout.report.name])  # Drawing takes long.
    tables = {name: read_table(layout.table(name)) for name in job.tables}
    results = Results(layout, job.pairs, job.buckets, job.statistics, tables)
    folder.write({}, study_page(results, read_json(layout.provenance)))
