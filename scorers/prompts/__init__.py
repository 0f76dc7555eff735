"""What a grader is sent, and the request for a final answer."""

from protocol.calling.templates import Templates

_templates = Templates("selfknow.scorers")
render, source = _templates.render, _templates.source
