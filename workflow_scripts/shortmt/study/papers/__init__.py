"""The tables and figures of the two papers, in the papers' layouts. docs/papers.md lists them."""
