# Snakemake reads this on every run, on a cluster or off one.

# Not `code`: a rule's text shapes nothing. Each stage's version is among its params.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
# The default starts a solver whenever a job ends, which takes as long as a small job does.
scheduler: greedy
