# Python and a compiler, for clusters that lack them. conda.post-deploy.sh installs the rest.
# No `nodefaults`: conda 26 looks for a channel of that name, which a mirror does not have.
channels: [conda-forge]
dependencies:
  - conda-forge::python=3.11
  - conda-forge::pip
  - conda-forge::cxx-compiler
