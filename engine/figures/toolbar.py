"""The buttons above a chart."""

from typing import Any


def chart_config(image_format: str, file_name: str = "arraylab") -> dict[str, Any]:
    return {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetViews"]],
        "toImageButtonOptions": {"format": image_format, "filename": file_name, "scale": 2},
    }
