"""What the experiments' plots share."""

from matplotlib import __version_info__
from matplotlib import pyplot as plt


def box_grid(records, by, n_columns, panel=(2.4, 2.2)):
    """Draw a panel for each table, with a box of test scores for each value of a column."""
    tables, groups = records["table"].unique(), records[by].unique()
    n_columns = min(n_columns, len(tables))
    n_rows = -(-len(tables) // n_columns)
    size = (panel[0] * n_columns + 1, panel[1] * n_rows)
    figure, axes = plt.subplots(
        n_rows, n_columns, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for axis, table in zip(axes.flat, tables, strict=False):
        own = records[records["table"] == table]
        boxes(axis, {group: own["score"][own[by] == group] for group in groups})
        axis.set_title(table, fontsize="medium", parse_math=False)
    for axis in axes.flat[len(tables) :]:
        axis.set_visible(False)
    figure.supxlabel("test accuracy", fontsize="medium")
    return figure


def boxes(axis, samples):
    """Draw a named box for each sample, from the top down, with a dot at its mean."""
    positions = range(0, -len(samples), -1)
    values = [sample.dropna().astype(float) for sample in samples.values()]
    # Matplotlib renamed this option in 3.10.
    sideways = {"orientation": "horizontal"} if __version_info__ >= (3, 10) else {"vert": False}
    axis.boxplot(
        values,
        positions=positions,
        widths=0.6,
        manage_ticks=False,
        showmeans=True,
        meanprops={"marker": "o", "markersize": 3},
        flierprops={"markersize": 2},
        **sideways,
    )
    axis.set_yticks(positions, list(samples))


def save(figure, path):
    """Write a figure, and close it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
    plt.close(figure)
