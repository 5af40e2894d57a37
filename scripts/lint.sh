# `./dev lint`. Every check runs, even after one has failed.

failed_checks=()

check() {
  echo "== $1" >&2
  "${@:2}" || failed_checks+=("$1")
}

# Version 22 skips the system's headers, and so takes less than half the time of 19.
tidy_program() {
  if apt-cache show clang-tidy-22 &>/dev/null; then echo clang-tidy-22; else echo clang-tidy-19; fi
}

# tidy PROGRAM FILE...: checks the units that hold those files; see cmake/Unity.cmake.
tidy() {
  local file
  for file in "${@:2}"; do
    grep -rlF --include='unity_*.cxx' "\"$PWD/$file\"" build/lint || echo "$file"
  done | sort -u |
    xargs -d '\n' -n 1 -P "$jobs" "$1" -p build/lint --quiet \
      --extra-arg=-fno-caret-diagnostics # Else it counts the warnings in system headers.
}

# run_lint DIRECTORY [PATH...]: the paths are relative to DIRECTORY.
run_lint() {
  local path paths=() cxx=() units=() python=() shell=() typed=false
  for path in "${@:2}"; do
    path=$(cd "$1" && realpath -e -- "$path") || exit 2
    paths+=("$path")
  done
  while IFS= read -r -d '' path; do
    [[ -f $path ]] || continue
    case $path in
      *.cpp) cxx+=("$path") units+=("$path") ;;
      *.hpp | *.h | examples/*.c) cxx+=("$path") ;;
      python/hotstart/*.py | python/hotstart/*.pyi) python+=("$path") typed=true ;;
      *.py | *.pyi) python+=("$path") ;;
      scripts/*.sh) [[ " ${shell[*]} " == *' dev '* ]] || shell+=(dev) ;; # Checked as its parts.
      *.sh | dev | .ci/run) shell+=("$path") ;;
    esac
  done < <(git ls-files -z --cached --others --exclude-standard -- "${paths[@]}")
  ((${#cxx[@]} + ${#python[@]} + ${#shell[@]})) || die 'found no source file of this checkout to lint'

  if ((${#shell[@]})); then
    need_packages shellcheck
    check shellcheck shellcheck --external-sources --check-sourced "${shell[@]}"
  fi
  if ((${#python[@]})); then
    need_tools_env
    check 'ruff check' "$tools_env/bin/ruff" check "${python[@]}"
    check 'ruff format' "$tools_env/bin/ruff" format --diff "${python[@]}"
    if $typed; then check mypy "$tools_env/bin/mypy"; fi
  fi
  if ((${#cxx[@]})); then
    need_packages clang-format-19
    check clang-format clang-format-19 --dry-run --Werror "${cxx[@]}"
  fi
  if ((${#units[@]})); then
    need_packages "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}"
    need_packages "$(tidy_program)"
    need_tools_env
    need_jit_toolkits
    CXX=clang++-19 configure_with_python lint "$tools_env" -DCMAKE_BUILD_TYPE=Debug \
      -DHOTSTART_BUILD_{TESTS,BENCH,EXAMPLES}=ON "${jit_options[@]}"
    # clang-tidy looks for its settings above the unit, which is in the build tree.
    mkdir -p build/lint/tests && cp tests/.clang-tidy build/lint/tests
    check clang-tidy tidy "$(tidy_program)" "${units[@]}"
  fi
  ((${#failed_checks[@]} == 0)) || die "lint failed: $(printf '[%s] ' "${failed_checks[@]}")"
}
