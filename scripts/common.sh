# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the checkout, and gives the build steps.

set -euo pipefail
shopt -s nullglob
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Our builds are not part of the make that may have called us; its DATA is not PGXS's, for one.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES

JOBS=${JOBS:-$(nproc)}
CMAKE_DIR=build/cmake${WERROR:+-werror}
FUZZ_DIR=build/fuzz
LLVM_VERSION=22

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Installs what the named groups of scripts/install-packages lack, and settles PG_CONFIG.
require() {
    PG_CONFIG=$(scripts/install-packages "$@")
    export PG_CONFIG
}

release_version() {
    sed -n "s/^default_version = '\(.*\)'/\1/p" src/install/pg_restock.control
}

major_version() {
    "$PG_CONFIG" --version | grep -oP '^\D*\K\d+'
}

make_extension() {
    mkdir -p build
    flock build/lock make -s -j"$JOBS" PG_CONFIG="$PG_CONFIG" "$@"
}

configure_programs() {
    cmake -S . -B "$CMAKE_DIR" -G Ninja -DCMAKE_CXX_FLAGS="${WERROR:-}" >/dev/null
}

# Builds the named CMake targets.
make_programs() {
    configure_programs
    cmake --build "$CMAKE_DIR" -j "$JOBS" --target "$@" >&2
}

# Usage: make_client FOLDER [CMAKE_OPTION]...
make_client() {
    cmake -S . -B "$1" -G Ninja -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=RelWithDebInfo "${@:2}" >/dev/null
    cmake --build "$1" -j "$JOBS"
}

# Prints the flag that gives Clang the standard library of g++, which may not be the system's.
clang_library_flag() {
    echo "--gcc-install-dir=$(dirname "$(realpath "$(g++ -print-libgcc-file-name)")")"
}

make_fuzzers() {
    cmake -S . -B "$FUZZ_DIR" -G Ninja -DBUILD_FUZZERS=ON -DCMAKE_CXX_COMPILER="clang++-$LLVM_VERSION" \
        -DCMAKE_CXX_FLAGS="$(clang_library_flag)" >/dev/null
    cmake --build "$FUZZ_DIR" -j "$JOBS" --target "$@" >&2
}

# Usage: run_fuzzer NAME CORPUS OPTION... It starts from the files in test/fuzz/NAME, if any.
run_fuzzer() {
    local corpora=("$2")
    mkdir -p "$2"
    [[ ! -d test/fuzz/$1 ]] || corpora+=("test/fuzz/$1")
    "$FUZZ_DIR/fuzz_$1" -artifact_prefix="$FUZZ_DIR/$1-" -timeout=10 "${@:3}" "${corpora[@]}"
}

# Creates a database and runs psql in it, stopping at the first error.
psql_in_new_database() {
    createdb "$1"
    psql -X -q -v ON_ERROR_STOP=1 -P pager=off -d "$@"
}

# Prints $FILES, where a folder stands for the files in it, or else all the source files.
selected_files() {
    local roots
    read -r -a roots <<<"${FILES:-src test bench scripts .ci}"
    find "${roots[@]#./}" -type f | sort
}
