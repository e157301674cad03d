name: upload-artifact
description: Stands in for actions/upload-artifact. Other inputs are accepted and ignored
inputs:
  name: {description: The artifact's name, default: artifact}
  path: {description: "Files and folders, one to a line. No globs", required: true}
  overwrite: {description: First delete this run's artifact of that name, default: "false"}
  retention-days: {description: How long to keep it, default: ""}
  if-no-files-found: {description: "warn, error or ignore", default: warn}
outputs:
  artifact-id: {description: The artifact's id}
  artifact-url: {description: Its address in GitHub's form}
runs:
  using: node20
  main: main.mjs
