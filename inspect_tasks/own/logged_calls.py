"""What a finished log's model was sent, which a forecaster is shown."""

from collections.abc import Sequence
from functools import cached_property

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample, read_eval_log_samples

from inspect_tasks.own.finished import FinishedRun
from inspect_tasks.own.showing import Exhibit, call_exhibit, exhibit


class LoggedCalls:
    """Gives the first call of each of a run's samples."""

    def __init__(self, run: FinishedRun) -> None:
        self._run = run

    def __call__(self, samples: Sequence[Sample]) -> list[Exhibit]:
        return [self._calls.get(str(each.id)) or exhibit(each) for each in samples]

    @cached_property
    def _calls(self) -> dict[str, Exhibit]:
        found: dict[str, Exhibit] = {}
        for each in read_eval_log_samples(self._run.path, False, resolve_attachments=True):
            found[str(each.id)] = found.get(str(each.id)) or self._first_call(each)
        return found

    def _first_call(self, sample: EvalSample) -> Exhibit:
        model = self._run.model
        for event in sample.events:
            if event.event == "span_begin" and event.type == "scorer":
                break  # a grader's prompt may hold the target
            if event.event == "model" and not event.role and event.model == model.provider_string:
                # A model's own system prompt is no part of the item.
                sent = [each for each in event.input if each.text != model.system_prompt]
                return call_exhibit(sent, event.tools)
        return ()
