title: Kettle shop
theme: minima
permalink: pretty
town: Leeds
collections:
  products:
    output: true
defaults:
  - scope: { path: "" }
    values: { layout: page }
