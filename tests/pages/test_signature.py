"""The Signature page."""


def test_the_slider_sets_the_size_of_the_signature(app):
    page = app("signature", data="tumours-14")
    before = page.metrics["Balanced accuracy"]
    assert len(page.at.table[0].value) == 10
    assert page.set("Genes in the signature", 3).metrics["Balanced accuracy"] != before
    assert len(page.at.table[0].value) == 3
    assert page.tab("Formula").at.code[0].value.count("log2") == 3
