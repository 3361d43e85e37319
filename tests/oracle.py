"""sacrebleu's own edit trace, as the definition that our TER is held to."""

from sacrebleu.metrics import lib_ter

from shortmt.metrics.ter import align_all


def sacrebleu_edits(hypothesis, reference):
    """over, under, mistranslation and misorder. sacrebleu edits the hypothesis: d is `over`."""
    if not reference:
        return len(hypothesis), 0, 0, 0
    distance, shifts, tried = lib_ter.BeamEditDistance(reference), 0, 0
    while True:
        gain, shifted, tried = lib_ter._shift(hypothesis, reference, distance, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            trace = distance(hypothesis)[1]
            return trace.count("d"), trace.count("i"), trace.count("s"), shifts
        hypothesis, shifts = shifted, shifts + 1


def counts(alignment):
    return alignment.over, alignment.under, alignment.mistranslation, alignment.misorder


def align(hypothesis, reference, keep_case=False):
    return align_all([hypothesis], [reference], keep_case)[0]
