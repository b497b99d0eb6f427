"""The results as one HTML page that needs no other file, loads nothing and runs no script."""

from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from spamd.lab.experiments.catalogue import EXPERIMENTS
from spamd.lab.experiments.plan import Result
from spamd.lab.report import plots
from spamd.lab.report.advice import Advice


def page(about: list[str], advice: list[Advice], results: dict[str, Result], skipped: dict[str, str]) -> str:
    images = {
        name: b64encode(plots.render(plot, result, "svg")).decode()
        for experiment, result in results.items()
        for name, plot in EXPERIMENTS[experiment].plots.items()
    }
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.from_string(files("spamd.lab.report").joinpath("report.html").read_text("utf-8")).render(
        about=about, advice=advice, experiments=EXPERIMENTS, results=results, skipped=skipped, images=images
    )
