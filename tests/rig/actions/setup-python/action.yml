name: setup-python
description: Stands in for actions/setup-python, with the Python that runs the tests
outputs:
  python-path:
    description: The interpreter
    value: ${{ steps.find.outputs.path }}
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: echo "path=$RIG_PYTHON" >> "$GITHUB_OUTPUT"
