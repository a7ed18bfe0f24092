# Copy this to .github/workflows/deidbench.yml in your method's repository, and set the three values.
name: deidbench

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # What pip installs. Pin a commit or a release: other evaluation models make the baseline incomparable.
  DEIDBENCH: ${{ vars.DEIDBENCH_REQUIREMENT }}
  METHOD: my_method.py:deidentify
  # Photos that you may store in the repository, or fetch them in a step of your own.
  PHOTOS: photos

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: |
          pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
          pip install "${DEIDBENCH:?Set the repository variable DEIDBENCH_REQUIREMENT}"
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - name: Run the method
        run: bench run --method "$METHOD" --data "$PHOTOS" --out "$RUNNER_TEMP/candidate"
      - name: Compare it with the baseline
        run: bench compare baseline "$RUNNER_TEMP/candidate" --summary "$GITHUB_STEP_SUMMARY"
