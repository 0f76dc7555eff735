"""A user's task among modules that have the names of our folders."""

from tests.support.own import write_file

_FILES = {
    "solvers/agents/mine.py": """
from inspect_ai.solver import generate as answer
""",
    "scorers.py": """
from concurrent.futures import ProcessPoolExecutor
from inspect_ai.scorer import Score, accuracy, scorer

def is_letter(reply):
    return reply in ("A", "B")

@scorer(metrics=[accuracy()])
def lettered():
    async def score(state, target):
        try:
            with ProcessPoolExecutor(1) as pool:
                return Score(value=pool.submit(is_letter, state.output.completion).result())
        except Exception:
            return Score(value=False)
    return score
""",
    "stats.py": "TOPICS = ['art', 'law', 'maths', 'music', 'sport']\n",
    "mine.py": """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from scorers import lettered
from solvers.agents.mine import answer
{topics}

@task
def mine():
    samples = [Sample(f"On {{topic}}?", metadata=dict(topic=topic)) for topic in TOPICS]
    return Task(samples, solver=answer(), scorer=lettered())
""",
}


def write_namesakes(folder, topics="TOPICS = ['art', 'law', 'maths', 'music', 'sport']"):
    """`mine.py` and `mine.toml`. The server's usual replies all score 1, if the imports work."""
    for name, text in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.format(topics=topics))
    return write_file(folder, condition=None, situation=None)
