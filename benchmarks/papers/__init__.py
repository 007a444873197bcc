"""Our figures beside the four papers', a module a paper. `python -m benchmarks.papers` writes docs/papers.md."""
