# Python and a compiler, for clusters that lack them. conda.post-deploy.sh installs the rest.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - cxx-compiler
