"""The settings of the reliability analysis."""

from ..declaration import Method, Setting

METHOD_NAMES = {"nmm": "Normal mixture", "fcm": "Fuzzy c-means"}

RELIABILITY = Method(
    name="reliability",
    title="Spot reliability",
    summary="Splits the spots of a two-colour array into a dim and a bright group, and trusts only the bright.",
    citation="Asyali and Alci, Bioinformatics 21:644 (2005)",
    settings=(
        Setting(
            "flags",
            "Reject flagged spots",
            "Reject the spots that the scan file flags as bad, however bright they are.",
            options=(False, True),
            default=False,
        ),
        Setting(
            "channels",
            "Channels",
            "Judge Cy3 and Cy5 as one point, or judge each alone and combine the two calls.",
            options=("together", "either", "both"),
            default="together",
            names={
                "together": "Together (bivariate)",
                "either": "Alone: one must pass",
                "both": "Alone: both must pass",
            },
        ),
        Setting(
            "fuzziness",
            "Fuzziness",
            "The higher it is, the more gradually fuzzy c-means passes from the dim group to the bright.",
            options=(1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0),
            default=2.0,
        ),
        Setting(
            "starts",
            "Starts",
            "Fit the two groups this many times, from different starting points, and keep the best fit.",
            options=(1, 2, 5, 10),
            default=1,
        ),
        Setting(
            "guard",
            "Guard",
            "Always reject the dimmest spots and keep the brightest, even where the fitted groups say otherwise.",
            options=(False, True),
            default=True,
            paper=False,
        ),
        Setting(
            "method",
            "Method",
            "Automatic uses the normal mixture, or fuzzy c-means if the mixture does not split dim spots from bright.",
            options=("auto", *METHOD_NAMES),
            default="auto",
            paper="nmm",
            names={"auto": "Automatic", "nmm": METHOD_NAMES["nmm"], "fcm": METHOD_NAMES["fcm"]},
        ),
        Setting(
            "cutoff",
            "Cut-off",
            "A spot is reliable when its probability of belonging to the bright group is above this.",
            options=tuple(step / 20 for step in range(1, 20)),
            default=0.5,
        ),
    ),
)
