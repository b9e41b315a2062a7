"""The chart in the docs."""

from pathlib import Path


def draw_chart(speeds: dict[str, dict[str, float]], title: str, path: Path) -> None:
    """A group of bars for each model, with one bar for each runtime."""
    import matplotlib

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon"})  # small, and the same each time
    from matplotlib.figure import Figure

    runtimes = list(dict.fromkeys(name for group in speeds.values() for name in group))
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(runtimes)
    for position, name in enumerate(runtimes):
        places = [group + (position + 0.5) * width - 0.4 for group in range(len(speeds))]
        axes.bar(places, [group.get(name, 0) for group in speeds.values()], width, label=name)
    axes.set_xticks(range(len(speeds)), list(speeds), fontsize=8)
    axes.set(title=title, ylabel="Relative speed: higher is faster")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(runtimes), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
