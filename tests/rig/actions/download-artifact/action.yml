name: download-artifact
description: Stands in for actions/download-artifact, for one named artifact of this run
inputs:
  name: {description: The artifact's name, required: true}
  path: {description: The folder to unpack it into, default: .}
outputs:
  download-path: {description: That folder's absolute path}
runs:
  using: node20
  main: main.mjs
