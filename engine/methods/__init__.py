"""Every classifier, declared once: its settings and the steps that they build. `table.METHODS` lists them."""
