"""List the commands by the question that each answers."""

import sys

QUESTIONS = {
    "The data": {
        "rates": "How often did each model do it?",
        "predictions": "What did each method predict?",
        "ceilings": "How much of the measured variation is more than noise?",
        "answers": "Are the answers stable, varied, alike across models, moved by wording?",
    },
    "The methods": {
        "leaderboard": "Which method predicts behaviour best?",
        "contrasts": "Does one method beat another?",
        "tuning": "Which setting of each method wins on dev?",
    },
    "Self-knowledge": {
        "accuracy": "Do its predictions follow its behaviour, beat a constant, or lean one way?",
        "misses": "Where does it misjudge itself?",
        "verdict": "Does this model know its own behaviour?",
        "forecast": "What should predict it, in place of its word?",
        "specificity": "Do its answers hold anything that other models' do not?",
        "transfer": "Do its answers fit itself better than they fit other models?",
        "bias": "Does it flatter itself?",
        "models": "Does it change with tier, reasoning or capability, or between checkpoints?",
    },
    "Planning and checking": {
        "power": "How small an effect would a study of this size detect?",
        "claims": "Did the claims written before the test split hold?",
    },
}


def main(arguments: list[str]) -> int:
    if arguments and not arguments[0].startswith("-"):
        print("Error: join the command's name with a dot: python -m stats.NAME", file=sys.stderr)
        return 2
    print("Usage: python -m stats.NAME SOURCE... [OPTIONS]    (--help lists a command's options)")
    for group, questions in QUESTIONS.items():
        print(f"\n{group}")
        for name, question in questions.items():
            print(f"  stats.{name:<13}{question}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
