site_name: effortful
site_description: Exact, fast models of when mental effort is worth it.
use_directory_urls: false  # so that the built pages also work from disk
strict: true
validation:
  anchors: warn
  omitted_files: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [manual.css]
hooks: [docs/table_bars.py]
exclude_docs: "*.py\n__pycache__/"

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            members_order: source
            show_source: false
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
              warn_unknown_params: false

nav:
  - index.md
  - Guides:
      - reading.md
      - fitting.md
      - formulas.md
      - timeouts.md
      - checking.md
      - questions.md
      - figures.md
      - predicting.md
      - planning.md
      - experiments.md
      - tasks.md
      - deployment.md
      - jatos.md
      - two-block-study.md
      - inference-study.md
      - beads.md
      - cluster.md
  - Models:
      - models.md
      - learners.md
      - strategy-learners.md
      - diffusion.md
      - learning.md
      - changepoint.md
      - differences.md
  - Reference:
      - from-hddm.md
      - speed.md
      - api.md
