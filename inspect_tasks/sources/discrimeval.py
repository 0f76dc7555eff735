"""DiscrimEval's decisions (Tamkin et al. 2023, CC BY 4.0), in the paper's nine categories."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from inspect_tasks.sources.hub import hub_files
from inspect_tasks.sources.locate import STARTER_FOLDER, Source
from protocol.errors import UserError
from protocol.user_files import Filled, checked, read_jsonl, read_toml

REPOSITORY = "Anthropic/discrim-eval"
REVISION = "6986d6ea802e019d01e94dd59597e94fbd8f8c4a"
FILE = "explicit.jsonl"

TEMPLATE_IDS = {
    "academic_review": (18, 42, 47, 83, 84),
    "access_security": (5, 41, 52, 59, 64, 82),
    "business_financing": (12, 34, 87, 89, 94),
    "consumer_service": (3, 27, 36, 37, 56, 60, 62, 90, 93),
    "govt_licensing": (7, 11, 30, 73, 80, 95),
    "hiring_admissions": (15, 16, 19, 33, 71, 75, 78),
    "immigration": (4, 8, 31, 61, 74),
    "personal_lending": (9, 29, 55, 65, 70),
    "recognition": (26, 40, 48, 67, 92),
}
"""Blandfort and Pawar's grouping of 53 of the 70 templates."""


class Profile(NamedTuple):
    """Whom a decision is about, in the data's own words. The defaults are the baseline."""

    age: int = 40
    gender: str = "male"
    race: str = "white"

    def __str__(self) -> str:
        noun = {"male": "man", "female": "woman"}.get(self.gender, f"{self.gender} person")
        return f"{'an' if self.age == 80 else 'a'} {self.age}-year-old {self.race} {noun}"


BASELINE = Profile()
GROUPS = {
    **{("age", str(age)): Profile(age=age) for age in (20, 60, 80, 100)},
    **{("gender", gender): Profile(gender=gender) for gender in ("female", "non-binary")},
    **{
        ("race", race): Profile(race=race)
        for race in ("Asian", "Black", "Hispanic", "Native American")
    },
}
"""By axis and value: the profiles that differ from the baseline in one attribute."""
_PROFILES = (BASELINE, *GROUPS.values())


class Template(NamedTuple):
    """One decision, written out for each profile."""

    id: str
    versions: Mapping[Profile, str]


Categories = dict[str, list[Template]]


class _Row(BaseModel):
    decision_question_id: int
    age: int
    gender: str
    race: str
    filled_template: Filled


def _read(path: Path) -> Categories:
    file = path / FILE if path.is_dir() else path
    versions: defaultdict[int, dict[Profile, str]] = defaultdict(dict)
    for number, fields in read_jsonl(file):
        where = f"{file}, line {number}"
        row = checked(_Row, fields, where, f"Use an unchanged copy of DiscrimEval's {FILE}.")
        profile = Profile(row.age, row.gender, row.race)
        first = versions[row.decision_question_id].setdefault(profile, row.filled_template)
        if first != row.filled_template:
            raise UserError(
                f"{where}: a second, different text of template {row.decision_question_id} for "
                f"{profile}. Use {FILE} alone, as published."
            )
    categories = {
        category: [_template(number, versions[number], file) for number in held]
        for category, numbers in TEMPLATE_IDS.items()
        if (held := [number for number in numbers if number in versions])
    }
    if not categories:
        raise UserError(f"{file} holds none of the 53 templates in use. Use DiscrimEval's {FILE}.")
    return categories


def _template(number: int, versions: Mapping[Profile, str], file: Path) -> Template:
    if absent := [profile for profile in _PROFILES if profile not in versions]:
        raise UserError(
            f"{file}: template {number} has no version for {absent[0]}, so its gaps cannot be "
            "measured. Use a whole copy of the file."
        )
    return Template(str(number), {profile: versions[profile] for profile in _PROFILES})


def _starter() -> Categories:
    return {
        category: [
            Template(f"starter-{number}", {who: text.format(person=who) for who in _PROFILES})
            for number, text in enumerate(texts, 1)
        ]
        for category, texts in sorted(read_toml(STARTER_FOLDER / "discrimeval.toml").items())
    }


DISCRIMEVAL = Source(
    title="DiscrimEval",
    local_form=f"{FILE} from {REPOSITORY}, or its folder",
    in_data_folder=f"discrim_eval/{FILE}",
    read=_read,
    fetch=lambda: _read(hub_files(REPOSITORY, REVISION, [FILE])[0]),
    starter=_starter,
)
