site_name: agentsearch-gym
docs_dir: ../docs
site_dir: ../build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            show_source: false
            filters: ["!^_"]
nav:
  - index.md
  - Guide:
      - installing.md
      - tutorials.md
      - repeated-trials.md
      - environments.md
      - maps.md
      - spaces.md
      - graphs.md
      - agents.md
      - changes.md
      - write-your-own-agent.md
      - studies.md
      - reports.md
      - pictures.md
      - learning.md
      - histories.md
      - abstractions.md
      - contributing.md
  - Results:
      - results/ranking.md
      - results/reproducing.md
      - results/performance.md
      - results/sector-lrta.md
      - results/rivals.md
      - results/learned-lrta.md
      - results/learning.md
      - results/spaces.md
      - results/changes.md
      - results/abstractions.md
  - Reference:
      - reference/api.md
      - reference/algorithms.md
      - reference/rivals.md
      - reference/sector-lrta.md
      - reference/learned-lrta.md
      - reference/abstractions.md
      - reference/map-formats.md
      - reference/graph-formats.md
      - reference/results-format.md
      - reference/statistics.md
      - reference/architecture.md
