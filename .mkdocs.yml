site_name: ppdre
site_dir: build/docs
use_directory_urls: false  # so that the pages open from disk, with no server
theme:
  name: readthedocs
  highlightjs: false
extra_css: [docs/site/style.css]
hooks: [docs/site/hooks.py]
not_in_nav: /results/
validation:
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            extensions: [docs/site/parameters.py]
            docstring_section_style: list
            filters: ["!^_", "^_fit$", "^_predict_log$", "^_check_params$", "^__call__$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
