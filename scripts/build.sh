# The build trees of ./dev, all under build/. Where their flags agree, ccache compiles a file once.

export CCACHE_BASEDIR=$PWD
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
jobs=$CMAKE_BUILD_PARALLEL_LEVEL

# Warnings are errors with CI's compilers. Another compiler's new ones should not stop a build.
werror() {
  if [[ $("${CXX:-c++}" -dumpversion) =~ ^(12|19)(\.|$) ]]; then echo ON; else echo OFF; fi
}

compiler_launcher() { command -v ccache || true; }

# configure TREE [OPTION...]. Every optional part is off, unless an OPTION turns it on.
configure() {
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(compiler_launcher)" -DHOTSTART_WERROR="$(werror)" \
    -DHOTSTART_BUILD_{TESTS,BENCH,EXAMPLES,PYTHON}=OFF -DHOTSTART_COMPONENTS= "${@:2}" >&2
}

# configure_with_python TREE ENVIRONMENT [OPTION...]
configure_with_python() {
  configure "$1" -DHOTSTART_BUILD_PYTHON=ON -DPython_EXECUTABLE="$2/bin/python" "${@:3}"
}

# build TREE [TARGET...]
build() { ninja -C "build/$1" -j "$jobs" "${@:2}" >&2; }

# python_in TREE ENVIRONMENT ARGUMENT...: Python, with that tree's package and command line.
python_in() {
  PYTHONPATH=$PWD/build/$1/python PATH=$PWD/build/$1/bin:$2/bin:$PATH "$2/bin/python" "${@:3}"
}

build_for_frameworks() {
  need_packages "${build_packages[@]}"
  need_frameworks_env
  configure_with_python frameworks "$frameworks_env"
  build frameworks hotstart_python hotstart_cli
}

run_demo() {
  need_packages "${build_packages[@]}"
  configure release -DHOTSTART_BUILD_EXAMPLES=ON
  build release hotstart_demo
  build/release/examples/hotstart_demo
}
