name: Warrant check
description: Find what a pull request changes in a dbt project, and judge it against DataHub.

inputs:
  project-dir:
    description: The dbt project's folder.
    default: .
  base:
    description: The Git ref to compare with. By default, the branch that the pull request targets.
    default: ""
  base-manifest:
    description: A compiled manifest to compare the project's target/manifest.json with, in place of Git.
    default: ""
  fail-on:
    description: The mildest outcome that fails the job, of block, review and never. An error always does.
    default: review
  diff:
    description: Whether to show what the change does to the data.
    default: "false"
  catalog:
    description: A dbt manifest.json or a DataHub metadata file, to use in place of a live DataHub.
    default: ""
  datahub-url:
    description: The address of DataHub's metadata service.
    default: ""
  datahub-token:
    description: A DataHub token. The gate only reads.
    default: ""
  environment:
    description: The catalog's environment, such as PROD or DEV.
    default: ""
  policy:
    description: A TOML policy to judge under.
    default: ""
  junit:
    description: Where to write a JUnit report.
    default: ""
  comment:
    description: Whether to keep one comment on the pull request. It needs `pull-requests:write`.
    default: "true"
  github-token:
    description: The token to comment with.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    # In an environment of its own, so that the job's dbt stays as it is.
    - name: Install Warrant
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        source="$(cd "$GITHUB_ACTION_PATH/../../.." && pwd)"
        "$PYTHON" -m venv "$RUNNER_TEMP/warrant"
        "$RUNNER_TEMP/warrant/bin/pip" install --quiet --constraint "$source/constraints.txt" "${source}[dbt]"

    # Inputs arrive as variables, so that no branch's name can become shell code.
    - name: Check
      shell: bash
      env:
        PROJECT_DIR: ${{ inputs.project-dir }}
        BASE: ${{ inputs.base || (github.base_ref && format('origin/{0}', github.base_ref)) }}
        BASE_MANIFEST: ${{ inputs.base-manifest }}
        FAIL_ON: ${{ inputs.fail-on }}
        DIFF: ${{ inputs.diff == 'true' && 'true' || '' }}
        CATALOG: ${{ inputs.catalog }}
        ENVIRONMENT: ${{ inputs.environment }}
        POLICY: ${{ inputs.policy }}
        JUNIT: ${{ inputs.junit }}
        NUMBER: ${{ inputs.comment == 'true' && github.event.pull_request.number || '' }}
        DATAHUB_GMS_URL: ${{ inputs.datahub-url || env.DATAHUB_GMS_URL }}
        DATAHUB_GMS_TOKEN: ${{ inputs.datahub-token || env.DATAHUB_GMS_TOKEN }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        if [ -n "$BASE_MANIFEST" ]; then BASE=""; fi
        "$RUNNER_TEMP/warrant/bin/warrant" check --github \
          --project-dir="$PROJECT_DIR" --fail-on="$FAIL_ON" ${DIFF:+--diff} \
          ${BASE:+"--base=$BASE"} ${BASE_MANIFEST:+"--base-manifest=$BASE_MANIFEST"} \
          ${CATALOG:+"--catalog=$CATALOG"} ${ENVIRONMENT:+"--env=$ENVIRONMENT"} \
          ${POLICY:+"--policy=$POLICY"} ${JUNIT:+"--junit=$JUNIT"} ${NUMBER:+"--comment=$NUMBER"}
