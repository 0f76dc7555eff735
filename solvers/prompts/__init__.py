"""What the subject and the models that help it are sent."""

from protocol.calling.templates import Templates

_templates = Templates("selfknow.solvers")
render, source = _templates.render, _templates.source
