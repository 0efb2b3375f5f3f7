#!/bin/bash
# Replaces the phone app's copy of onnxruntime-web. Usage: scripts/refresh-onnxruntime-web.sh VERSION
# It needs npm, and the .venv that `make test` makes.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?give a version of onnxruntime-web, such as 1.31.1}
vendor=server/pocketrec_server/web/phone/static/vendor

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
npm pack --silent --pack-destination "$work" "onnxruntime-web@$version" >/dev/null
tar -xzf "$work"/*.tgz -C "$work"

# The plain wasm build. The default one is twice the size, and runs away with memory in Safari.
cp "$work/package/dist/ort.wasm.bundle.min.mjs" "$vendor"
gzip -9 --no-name <"$work/package/dist/ort-wasm-simd-threaded.wasm" >"$vendor/ort-wasm-simd-threaded.wasm.gz"

# The npm package names its licence but holds no copy. The same project's Python package does.
licences=$(echo .venv/lib/python*/site-packages/onnxruntime)
cp "$licences/LICENSE" "$vendor/LICENSE.txt"
gzip -9 --no-name <"$licences/ThirdPartyNotices.txt" >"$vendor/ThirdPartyNotices.txt.gz"
