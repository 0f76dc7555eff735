"""What the subject and the models that help it are sent."""

from protocol.calling.templates import Templates

_templates = Templates("solvers", "scorers")  # 0.1.0 kept the graders' prompts here too
render, source = _templates.render, _templates.source
