# shellcheck shell=bash
# What the scripts in this folder share. Each starts by reading this file.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target="${CARGO_TARGET_DIR:-$PWD/target}"

step() {
    echo "== $*"
    "$@"
}

# need PROGRAM PACKAGE...: installs the Debian packages unless the program is there.
need() {
    command -v "$1" >/dev/null && return
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    step "${sudo[@]}" apt-get update -qq
    step "${sudo[@]}" apt-get install -y -qq "${@:2}"
}

# Makes cargo able to build for 64-bit Arm Linux, and to run the results under qemu.
arm=aarch64-unknown-linux-gnu
need_arm_tools() {
    need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    need qemu-aarch64 qemu-user
    if ! step rustup target add $arm; then
        # A standard library fits only the compiler of its own version, so both are installed.
        local rust="$target/arm-rust"
        [ -d "$rust" ] || step micromamba create -qy -p "$rust" -c conda-forge rust rust-std-$arm
        export PATH="$rust/bin:$PATH"
    fi
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
    export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
}

# with_rust VERSION COMMAND...: runs the command with that Rust, from rustup or else conda-forge.
with_rust() {
    if rustup toolchain install "$1" --profile minimal --no-self-update; then
        rustup run "$@"
    else
        local rust="$target/rust-$1"
        [ -x "$rust/bin/cargo" ] || step micromamba create -qy -p "$rust" -c conda-forge "rust=$1"
        PATH="$rust/bin:$PATH" "${@:2}"
    fi
}

# use_new_python FOLDER: makes an empty virtual environment, and puts it first on the path.
use_new_python() {
    step "${PYTHON:-python3}" -m venv --clear "$1"
    export PATH="$1/bin:$1/Scripts:$PATH" PYTHONDONTWRITEBYTECODE=1
}
