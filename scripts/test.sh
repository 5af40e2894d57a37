# The test suites of ./dev.

# run_ctest TREE [OPTION...]
run_ctest() {
  ctest --test-dir "build/$1" -j "$jobs" --output-on-failure --no-tests=error --progress "${@:2}"
}

run_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}" "${cli_test_packages[@]}"
  need_tools_env
  need_promtool
  configure_with_python release "$tools_env" -DHOTSTART_BUILD_{TESTS,EXAMPLES}=ON
  build release
  run_ctest release
  # It needs a process with one thread, which a worker of pytest's is not.
  local alone=tests/python/test_collector.py
  python_in release "$tools_env" -m pytest "$alone"
  PATH=$promtool_dir:$PATH python_in release "$tools_env" -m pytest --numprocesses 2 --ignore "$alone" \
    tests/python tests/cli tests/compatibility tests/dev tests/insight/stats tests/manual -m 'not component'
}

run_jit_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  need_jit_toolkits
  configure release -DHOTSTART_BUILD_{TESTS,EXAMPLES}=ON "${jit_options[@]}"
  build release hotstart_jit_tests
  run_ctest release --label-regex '^jit$' "$@"
  if (($# == 0)); then
    need_tools_env
    python_in release "$tools_env" -m pytest tests/manual -m component
  fi
}

run_remote_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  need_tools_env
  need_servers
  need_other_servers
  configure_with_python release "$tools_env" -DHOTSTART_BUILD_{TESTS,EXAMPLES}=ON
  build release hotstart_remote_tests hotstart_python hotstart_cli
  run_ctest release --build-config Remote --label-regex '^remote$'
  python_in release "$tools_env" -m pytest tests/remote
}

run_model_tests() {
  need_packages gcc libc6-dev spin
  need_tools_env
  "$tools_env/bin/python" -m pytest tests/model
}

run_release_tests() {
  need_packages "${build_packages[@]}"
  need_tools_env
  local release=184d63e
  local old=${tools_env%/*}/release-$release
  if [[ ! -d $old ]]; then
    mkdir -p "$old.new" && git archive "$release" | tar -xC "$old.new" && mv "$old.new" "$old"
  fi
  (cd "$old" && configure_with_python release "$tools_env" && build release hotstart_{python,cli})
  configure_with_python release "$tools_env" -DHOTSTART_BUILD_{TESTS,EXAMPLES}=ON
  build release hotstart_python hotstart_cli
  LAST_RELEASE=$old/build/release python_in release "$tools_env" -m pytest tests/release "$@"
}

# run_framework_tests [--slice | ARG...]
run_framework_tests() {
  if [[ ${1-} == --slice ]]; then set -- -m 'not ecosystem and not beyond_slice' "${@:2}"; fi
  need_servers
  build_for_frameworks
  python_in frameworks "$frameworks_env" -m pytest -o testpaths=tests/frameworks -m 'not ecosystem' \
    --numprocesses 2 --dist loadgroup --no-loadscope-reorder "$@"
}

# The environments have one Python, so one build of the package serves them all.
run_older_framework_tests() {
  need_servers
  build_for_frameworks
  local pins older status=0
  for pins in tests/frameworks/older/[0-9]*.txt; do
    older=$frameworks_env-$(basename "$pins" .txt)
    need_frameworks_env "$older" "$pins" tests/frameworks/older/common.txt
    python_in frameworks "$older" -m pytest -o 'testpaths=tests/frameworks tests/edits' \
      --numprocesses 2 --dist loadgroup -k 'not numba and not jit_cache' -m 'not ecosystem' \
      "$@" || status=1
  done
  return $status
}

# run_ecosystem_tests [--slice | ARG...]
run_ecosystem_tests() {
  if [[ ${1-} == --slice ]]; then
    set -- -k '(moved_store or an_edit_gives or headers or cffi) and not helion' "${@:2}"
  else
    need_serving_env
  fi
  need_servers
  build_for_frameworks
  need_ecosystem_env
  python_in frameworks "$ecosystem_env" -m pytest -o 'testpaths=tests/frameworks tests/edits' \
    -m ecosystem --suite=ecosystem --numprocesses 2 --dist loadgroup "$@"
}

run_transparency_tests() {
  build_for_frameworks
  python_in frameworks "$frameworks_env" -m pytest -o testpaths=tests/transparency \
    -c pyproject.toml --rootdir=. -o pythonpath=tests/transparency -p options \
    --numprocesses 2 --maxschedchunk 1 "$@"
}

run_edit_tests() {
  build_for_frameworks
  python_in frameworks "$frameworks_env" -m pytest -o testpaths=tests/edits \
    --numprocesses 2 --dist loadgroup "$@"
}

declare -A sanitizer_flags=(
  [asan]='-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
  [tsan]='-fsanitize=thread'
)

# These builds use clang, which also shows that the code compiles with it. The runtimes of g++ 12
# fail to start on kernels that randomize addresses widely.
run_sanitizers() {
  need_packages "${build_packages[@]}" "${test_packages[@]}" libclang-rt-19-dev llvm-19
  # The tests fork while threads run, and start threads in the child, as Hotstart's users do.
  export TSAN_OPTIONS="halt_on_error=1 die_after_fork=0 ${TSAN_OPTIONS:-}"
  export UBSAN_OPTIONS="print_stacktrace=1 ${UBSAN_OPTIONS:-}"
  # The tests of sheer size take minutes here, and reach no code that others do not.
  local tree left_out='FiftyThousand|BeyondFourGiB|CKeys.AFieldThatDoubles'
  local programs=()
  if [[ $1 == --slice ]]; then # These are the slowest, and mostly try more tools on the same code.
    left_out+='|Equipment|ExecCuda|JobInputsTest.AHeader|Tools|Untraced' && shift
    # These have most of the threads, and need no build of the command line.
    [[ $1 != tsan ]] || programs=({memo,cache,chain,jit}_test)
  fi
  for tree; do
    CXX=clang++-19 configure "$tree" -DHOTSTART_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize \
      -DCMAKE_CXX_FLAGS="-gline-tables-only ${sanitizer_flags[$tree]}"
    build "$tree" "${programs[@]}"
    # An outside project would need the same flags to link with such a library.
    run_ctest "$tree" --label-exclude package --exclude-regex "$left_out" \
      --label-regex "$(IFS='|' && echo "${programs[*]}")"
  done
}

# run_torture [--short] [SEED]
run_torture() {
  local size=(1000000 1000 1)
  if [[ ${1:-} == --short ]]; then size=(50000 100 13) && shift; fi
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  need_servers
  configure release -DHOTSTART_BUILD_TESTS=ON
  build release torture
  PATH=$PATH:$servers_env/bin build/release/tests/torture/torture "${1:-1}" "${size[@]}"
}
