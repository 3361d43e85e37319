"""Reads the results folders that earlier releases stored, so that nothing is trained again.

A receipt of format 2 is upgraded as it is read (`format_2.upgraded`), and a checkpoint without an
origin is recognised by its fingerprint (`format_2.fingerprint_agrees`). A folder of format 1 has no
receipts, so they are inferred while Snakemake plans (`format_1.Upgrade`). All of it happens in
memory, and is saved only when a run begins.
"""
