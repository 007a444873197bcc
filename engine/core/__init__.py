"""What all the engine works on: expression data, scans, annotations and the identities of genes."""
