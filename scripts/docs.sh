# `./dev docs`: the manual as a site.

docs_env=$environments/docs

install_docs() {
  system_python -m venv --clear "$docs_env"
  "$docs_env/bin/python" -m pip install --quiet --requirement=docs/requirements.txt
}

# The pages link to files outside docs/, so all are copied to a tree of the repository's shape.
run_docs() {
  [[ -n ${PYTHON:-} ]] || need_packages python3-venv
  provision "$docs_env" "$(system_python -VV && cat docs/requirements.txt)" install_docs
  local file pages=build/docs/pages
  rm -rf build/docs
  mkdir -p "$pages"
  cp -r --parents README.md CHANGELOG.md docs/*/ "$pages"
  # A browser would download a source file, so each that a page links to becomes a page.
  while read -r file; do
    mkdir -p "$pages/${file%/*}"
    # shellcheck disable=SC2016 # The backticks are Markdown's.
    printf '# %s\n\n```cpp\n%s\n```\n' "$file" "$(<"$file")" >"$pages/$file.md"
    sed -i "s|/$file)|/$file.md)|g" "$pages"/docs/*/*.md
  done < <(grep -ohP '\]\(\.\./\.\./\K(examples|include)/[^)]+' docs/*/*.md | sort -u)
  NO_MKDOCS_2_WARNING=1 "$docs_env/bin/mkdocs" build --strict --config-file docs/mkdocs.yml
  echo 'To read and search it: python3 -m http.server --bind 127.0.0.1 --directory build/docs/site'
}
