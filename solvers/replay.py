"""Stand in for a measurement that an earlier log already holds."""

from dataclasses import replace

from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.record import TASK_LOG_KEY, TASK_SAMPLE_KEY
from protocol.sent import SENT_KEY
from protocol.trials import decode_trials
from selfknow.scorers.readings import store_trials
from selfknow.solvers.readers import running_subject

LOGGED_KEY = "logged"
"""Of a sample's metadata: its encoded trials, by the key of the model."""
LOGGED_FLAGS_KEY = "logged_flags"


@solver
def replay() -> Solver:
    """Take the trials that were logged for the model under test. No model is called."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = replace(running_subject(), label="")
        flags = state.metadata.get(LOGGED_FLAGS_KEY, {}).get(model.key, "").split()
        store_trials(state, decode_trials(state.metadata[LOGGED_KEY][model.key]), flags=flags)
        state.metadata[SENT_KEY] = list(state.metadata[SENT_KEY][model.key])
        for key in (TASK_SAMPLE_KEY, TASK_LOG_KEY):
            state.metadata[key] = state.metadata[key][model.key]
        return state

    return solve
