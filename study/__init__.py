"""Studies: many models, evaluations and methods, planned, run and frozen as one.

`study.config.Study` describes one. `study.plan.plan`, `study.run.run` and `study.freeze.freeze`
take it. Nothing is imported here, so that `selfknow --help` stays quick.
"""
