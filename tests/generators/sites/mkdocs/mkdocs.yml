site_name: Kettle shop
copyright: Copyright 2024 Kettle shop
theme:
  name: material
  font: false
markdown_extensions:
  - admonition
  - attr_list
  - pymdownx.details
  - pymdownx.superfences
  - pymdownx.tabbed:
      alternate_style: true
  - toc:
      permalink: true
