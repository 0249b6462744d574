project = "Kettle shop"
extensions = ["sphinx_design"]
