"""Classification by vector quantisation of LPC spectra (Pham, Beck and Yan 2006)."""
