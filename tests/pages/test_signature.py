"""The Signature page."""

import re


def test_the_slider_sets_the_size_of_the_signature(app):
    page = app("signature", data="tumours-14")
    before = page.metrics["Balanced accuracy"]
    assert len(page.at.table[0].value) == 10
    assert page.set("Genes in the signature", 3).metrics["Balanced accuracy"] != before
    assert len(page.at.table[0].value) == 3
    assert page.tab("Formula").at.code[0].value.count("log2") == 3


def test_the_signature_becomes_the_final_model_of_predict(app):
    def fingerprints(page):
        return re.findall(r"The final model, (\w{8})", " ".join(own.value for own in page.at.caption))

    page = app("signature", data="glioma")
    assert not fingerprints(page)
    (shown,) = fingerprints(page.set("Make it the final model", True))
    assert len(page.tab("Scores").at.dataframe[-1].value) == 50
    assert fingerprints(page.go("predict")) == [shown]
