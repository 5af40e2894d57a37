# The site of `./dev docs`. scripts/docs.sh gathers its pages.
site_name: Hotstart
docs_dir: ../build/docs/pages
site_dir: ../build/docs/site
use_directory_urls: false

theme:
  name: material
  font: false # The theme's fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra:
  generator: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

# With --strict, a warning fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: |
  /examples/
  /include/

nav:
  - Home: README.md
  - Getting started:
      - docs/getting-started/first-hit.md
      - docs/getting-started/nothing-hits.md
  - Guides:
      - docs/guides/laptop.md
      - docs/guides/notebooks.md
      - docs/guides/container.md
      - docs/guides/serving.md
      - docs/guides/cluster.md
      - docs/guides/ci.md
      - docs/guides/own-jit.md
      - docs/guides/exec.md
      - docs/guides/why.md
      - docs/guides/audit.md
  - How it works:
      - docs/concepts/how-it-works.md
      - docs/concepts/glossary.md
      - docs/concepts/limits.md
      - docs/concepts/security.md
      - docs/concepts/performance.md
      - docs/concepts/variants.md
      - docs/concepts/observed-inputs.md
      - docs/concepts/compiler-inputs.md
  - Reference:
      - docs/reference/cli.md
      - docs/reference/settings.md
      - docs/reference/frameworks.md
      - docs/reference/report.md
      - Tools:
          - docs/reference/tools.md
          - docs/reference/torch.md
          - docs/reference/triton.md
          - docs/reference/jax.md
          - docs/reference/numba.md
          - docs/reference/other-jits.md
          - docs/reference/vllm.md
          - docs/reference/xla.md
          - docs/reference/neuron.md
          - docs/reference/runtime.md
          - docs/reference/job-compilers.md
          - docs/reference/directories.md
      - Sharing:
          - docs/reference/remotes.md
          - docs/reference/redis.md
          - docs/reference/s3.md
          - docs/reference/gcs.md
          - docs/reference/http.md
          - docs/reference/oci.md
          - docs/reference/hub.md
          - docs/reference/packs.md
      - Libraries:
          - docs/reference/python.md
          - docs/reference/jit-cache.md
          - docs/reference/adapters.md
          - docs/reference/building.md
          - docs/reference/cpp.md
          - docs/reference/memo.md
          - docs/reference/c.md
          - docs/reference/shared-library.md
          - docs/reference/object-store.md
          - docs/reference/orc.md
          - docs/reference/nvrtc.md
          - docs/reference/opencl.md
      - docs/reference/format.md
      - CHANGELOG.md
  - For contributors:
      - docs/contributing/contributing.md
      - docs/contributing/architecture.md
      - docs/contributing/testing.md
      - docs/contributing/transparency.md
