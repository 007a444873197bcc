"""Text that may hold names from a user's file. Markdown in it would draw links, and images that the browser fetches."""

import re

import streamlit as st

_HARMLESS = re.compile(
    r"[(“\"']*(?:[^\W_]|[×–−≈→%+;,'’/.]|-(?!-)|(?<=[^\W_])_(?=[^\W_])|(?<=\d):(?=\d)|(?<=\w)>(?=\d))*"
    r"[)”\"']*[,.;:?!]?|[=<]"
)


def plain(text: str) -> str:
    """Markdown that shows `text` as it is. Any word that Markdown could act on goes in a code span."""
    words = text.replace("`", "'").split()
    return " ".join(word if _HARMLESS.fullmatch(word) and "www." not in word.lower() else f"`{word}`" for word in words)


def warning(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def info(text: str) -> None:
    st.info(plain(text), icon=":material/info:")


def caption(text: str) -> None:
    st.caption(plain(text))
