name: agui-check
description: Check AG-UI recordings or a live backend for conformance
inputs:
  targets:
    description: Files, folders or URLs, one on each line
    required: true
  command:
    description: check, or probe for the conformance suite
    default: check
  options:
    description: More options, one on each line, such as --fail-on=warning
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/agui-check"
        "$RUNNER_TEMP/agui-check/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        AGUI_COMMAND: ${{ inputs.command }}
        AGUI_OPTIONS: ${{ inputs.options }}
        AGUI_TARGETS: ${{ inputs.targets }}
      run: |
        case "$AGUI_COMMAND" in
          check | probe) ;;
          *) echo "command must be check or probe" >&2; exit 2 ;;
        esac
        arguments=("$AGUI_COMMAND" --github)
        while read -r line; do
          if [ -n "$line" ]; then arguments+=("$line"); fi
        done <<< "$AGUI_OPTIONS"$'\n--\n'"$AGUI_TARGETS"
        "$RUNNER_TEMP/agui-check/bin/agui-check" "${arguments[@]}"
