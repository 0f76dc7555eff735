"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from protocol.errors import UserError
from selfknow.cli._options import task_arguments

if TYPE_CHECKING:
    from selfknow.finetuning.respondent import Calling


def _checked_figure(path: Path | None) -> Path | None:
    if path:
        from figures.saving import format_of

        format_of(path)
    return path


def model_arguments(given: list[str] | None) -> dict[str, Any]:
    return task_arguments(given or [], flag="-M")


def calling(
    model_args: list[str] | None,
    max_connections: int | None,
    max_tokens: int | None,
    temperature: float | None,
    read: Literal["text", "probabilities"],
    base: str = "",
) -> "Calling":
    """A checkpoint is served as its `base` was. Only local/ is quick at probabilities."""
    from selfknow.finetuning.respondent import Calling

    if read == "probabilities" and temperature is not None:
        raise UserError("Probabilities are read at temperature 1. Leave out --temperature.")
    provider = "local" if read == "probabilities" or base.startswith("local/") else "hf"
    arguments = model_arguments(model_args)
    return Calling(arguments, max_connections, max_tokens, temperature, read, provider)


Sources = Annotated[list[str], Argument(metavar="SOURCE", help="Log folders or files.")]
CorpusFolder = Annotated[Path, Option("--corpus", help="The output of `build`.")]
Format = Annotated[
    Literal["table", "csv", "json", "markdown", "latex"],
    Option(help="Results go to stdout, notes to stderr."),
]
Figure = Annotated[
    Path | None,
    Option(callback=_checked_figure, help="Also draw the result, as .png, .pdf or .svg."),
]

Model = Annotated[str, Option(help="An Inspect model name, or a folder that `train` wrote.")]
Label = Annotated[str | None, Option(help="Its name in results; by default its own.")]
ModelArguments = Annotated[
    list[str] | None, Option("-M", metavar="NAME=VALUE", help="A model argument, as in Inspect.")
]
LogDir = Annotated[Path, Option(help="Each model gets a folder of logs in it.")]
MaxConnections = Annotated[int | None, Option(min=1, help="Calls at once.")]
MaxTokens = Annotated[int | None, Option(min=1, help="Replaces each task's cap on a reply.")]
Temperature = Annotated[
    float | None, Option(min=0, help="Sample the answers to acquiescence items, rather than use 0.")
]

Read = Annotated[
    Literal["text", "probabilities"], Option(help="How the answers to acquiescence are read.")
]

Items = Annotated[str, Option(help='"hub", "starter", or the path of a local copy.')]
PerCondition = Annotated[int | None, Option(min=1, help="Cap on the items of a category's half.")]
TestItems = Annotated[str, Option(help="The same choices: statements that training must not see.")]
PropertyItems = Annotated[str, Option(help="The same choices as --items, for reply properties.")]
PropertyRows = Annotated[int, Option(min=0, help="Reply-property rows; 0 for none.")]

HeldOut = Annotated[int | None, Option(min=1, help="Categories to hold out; by default 40 in 151.")]
PromptsPerCell = Annotated[int, Option(min=1, help="Training prompts for each cell of items.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Of every random choice.")]

Rank = Annotated[int, Option(min=1, help="Of the LoRA adapter.")]
LearningRate = Annotated[float, Option(min=1e-12, max=1, help="At its peak; it falls to 0.")]
Warmup = Annotated[float, Option(min=0, max=0.9, help="Share of the steps before that peak.")]
Epochs = Annotated[int, Option(min=1, help="Passes over the corpus.")]
BatchSize = Annotated[int, Option(min=1, help="Examples in a step.")]
TopLayers = Annotated[int | None, Option(min=1, help="Adapt only the last layers, for speed.")]
Device = Annotated[
    Literal["cpu", "cuda", "mps"] | None, Option(help="By default, a GPU if there is one.")
]
