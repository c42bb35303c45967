#!/bin/sh
# Installs the pinned hosts into .hosts/, one folder each. A folder that already holds its pin is left alone.
set -eu

hosts=$(cd "$(dirname "$0")/../.." && pwd)/.hosts
python=${PYTHON:-python3}

from_npm() {
    npm install --prefix "$folder" --no-audit --no-fund --no-package-lock --save-exact "$@"
}

from_pypi() {
    "$python" -m venv "$folder"
    "$folder/bin/pip" install --quiet --no-compile "$@"
}

# dsh 0.1 leaves its peers floating, and does not boot with their latest versions.
old_dsh_packages() {
    echo @deepseek-ai/dsh@0.1.0-rc.8
    for name in anonymous-user-id atomic-write bash-local code-runtime compaction fs invariants \
        output-retention sandbox scope session-telemetry session-title-llm shell spill \
        subagent-in-process-driver timeout workflow; do
        echo "@deepseek-ai/dsh-$name@0.1.0-rc.8"
    done
    echo @deepseek-ai/cordis@4.0.1
    for pin in group@1.0.1 hmr@1.0.16 include@1.0.6 loader@1.0.2 timer@1.1.3; do
        echo "@deepseek-ai/cordis-plugin-$pin"
    done
}

# install NAME INSTALLER ARGUMENT...
install() {
    folder=$hosts/$1
    shift
    [ "$(cat "$folder/pin" 2>/dev/null)" != "$*" ] || return 0
    echo "installing $folder"
    rm -rf "$folder" "$hosts/warm/${folder##*/}"
    mkdir -p "$folder"
    "$@"
    echo "$*" >"$folder/pin"
}

install opencode1 from_npm opencode-ai@1.19.5
install opencode2 from_npm @opencode/cli@2.2.5
install codex from_npm @openai/codex@0.177.4
install claude from_npm @anthropic-ai/claude-code@2.1.358
install dsh from_pypi deepseek-harness-sdk==0.2.1rc2
install kilo from_npm @kilocode/cli@7.7.7
install pi from_npm @earendil-works/pi-coding-agent@1.12.0
install copilot from_npm @github/copilot@1.0.102
install qwen from_npm @qwen-code/qwen-code@0.35.1
install gemini from_npm @google/gemini-cli@0.72.0
install cline from_npm cline@3.0.76
install kimi from_npm @moonshot-ai/kimi-code@2.12.0
# shellcheck disable=SC2046
install dsh01 from_npm --legacy-peer-deps --ignore-scripts $(old_dsh_packages)
