"""The parts of the HTML report, and its templates. `figures.report` puts them together."""
