# Shared by the project's commands, which source it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build="$root/build"

# Installs those of the named Debian packages that are missing. Elsewhere it only names them.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Assuming that these are installed, or their equivalents: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    [[ $(id -u) -eq 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

cores() { getconf _NPROCESSORS_ONLN; }

# Builds the named target in build/. Further arguments go to CMake's configure step.
build_target() {
    install_packages make libfmt-dev libcli11-dev nlohmann-json3-dev libonnx-dev libprotobuf-dev protobuf-compiler
    cmake -S "$root" -B "$build" "${@:2}" >/dev/null
    cmake --build "$build" --target "$1" --parallel "$(cores)" >&2
}

# Puts a Python with the packages of a requirements file first on the PATH.
use_python() {
    local environment="$build/python"
    install_packages python3 python3-venv
    [[ -x $environment/bin/pip ]] || python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement "$1"
    export PATH="$environment/bin:$PATH"
}
