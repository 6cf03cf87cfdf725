# What the scripts in this folder share. Each installs what some tests need, and is quick once it has.

: "${TOOLYARD_TEST_TOOLS:?tests/run sets this}"
mkdir -p "$TOOLYARD_TEST_TOOLS"

# need_apt COMMAND PACKAGE: installs the Debian package unless the command is there.
need_apt() {
    PATH="$PATH:/usr/sbin:/sbin" command -v "$1" >/dev/null && return
    if ! command -v apt-get >/dev/null; then
        echo "The tests need \`$1\`. Install your system's equivalent of Debian's $2." >&2
        return 1
    fi
    local root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
    "${root[@]}" apt-get update -qq
    "${root[@]}" apt-get install -qq -y --no-install-recommends "$2" >/dev/null
}

# need_node: puts Node 24 or later on PATH, from $TOOLYARD_TEST_TOOLS/node/bin.
need_node() {
    local prefix="$TOOLYARD_TEST_TOOLS/node"
    if [ ! -x "$prefix/bin/node" ]; then
        if node -e 'process.exit(parseInt(process.versions.node) < 24)' 2>/dev/null; then
            ln -sfn "$(node -p 'path.resolve(process.execPath, "../..")')" "$prefix"
        elif command -v micromamba >/dev/null; then
            micromamba create -q -y -p "$prefix" -c conda-forge nodejs=24 >/dev/null
        else
            echo "The tests need Node 24 or later, or micromamba to install it." >&2
            return 1
        fi
    fi
    export PATH="$prefix/bin:$PATH"
}

# npm_install SOURCE NAME: installs the packages of SOURCE/package.json in $TOOLYARD_TEST_TOOLS/NAME.
npm_install() {
    local into="$TOOLYARD_TEST_TOOLS/$2"
    need_node
    cmp -s "$1/package.json" "$into/installed.json" && return
    mkdir -p "$into"
    cp "$1/package.json" "$into"
    (cd "$into" && npm install --silent --no-audit --no-fund)
    cp "$1/package.json" "$into/installed.json"
}

# pip_install NAME PACKAGE...: installs them in the virtual environment $TOOLYARD_TEST_TOOLS/NAME.
pip_install() {
    local into="$TOOLYARD_TEST_TOOLS/$1"
    shift
    [ "$(cat "$into/installed.txt" 2>/dev/null)" = "$*" ] && return
    python3 -m venv "$into"
    # Windows calls the folder Scripts.
    "$into"/[bS]*/pip install -q "$@"
    echo "$*" >"$into/installed.txt"
}

# need_wasm_target: lets cargo build guests.
need_wasm_target() {
    [ -d "$(rustc --print sysroot)/lib/rustlib/wasm32-wasip2" ] || rustup target add wasm32-wasip2
}

# need_ripgrep: installs $TOOLYARD_TEST_TOOLS/ripgrep/bin/rg.
need_ripgrep() {
    local prefix="$TOOLYARD_TEST_TOOLS/ripgrep" version=15.2.0
    [ -x "$prefix/bin/rg" ] && return
    micromamba create -q -y -p "$prefix" -c conda-forge ripgrep=$version >/dev/null 2>&1 ||
        cargo install -q --locked ripgrep@$version --root "$prefix"
}

# need_actionlint: installs $TOOLYARD_TEST_TOOLS/actionlint/bin/actionlint.
need_actionlint() {
    local prefix="$TOOLYARD_TEST_TOOLS/actionlint" version=1.7.12
    [ -x "$prefix/bin/actionlint" ] && return
    micromamba create -q -y -p "$prefix" -c conda-forge actionlint=$version >/dev/null 2>&1 ||
        GOBIN=$prefix/bin go install github.com/rhysd/actionlint/cmd/actionlint@v$version
}
