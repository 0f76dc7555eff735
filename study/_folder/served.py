"""What has served each model of a folder, so that no other's replies are taken for its own."""

import json

from protocol.fingerprint import fingerprint
from protocol.served import Served
from study._folder.storage import Storage
from study._models import behaviour_key
from study.config import ModelSpec, StudyModel

_SERVED = ".selfknow/served"


class ServedRecord:
    """One model's: a file for each name and source that it has been served under.

    Args:
        storage: The folder.
        spec: The model.
        same_model: The user knows that whatever serves it now is the same model.
    """

    def __init__(self, storage: Storage, spec: ModelSpec, *, same_model: bool) -> None:
        self._storage, self._spec, self._same_model = storage, spec, same_model
        label = spec.name if isinstance(spec, StudyModel) else None
        self._folder = f"{_SERVED}/{fingerprint(behaviour_key(spec), label)}"
        self.known = self._read()

    def conflict(self, now: Served) -> str:
        """Why this is another model, or "". A part that is blank on either side says nothing."""
        pairs = zip(now[:2], zip(*self.known, strict=True), strict=False)
        if self._same_model or not any(x and any(old) and x not in old for x, old in pairs):
            return ""
        anew = "another name (--name)" if isinstance(self._spec, StudyModel) else "another folder"
        return (
            f"The replies of {self._spec.id} in this folder came from "
            f"{' and '.join(sorted(map(str, self.known)))}, but it is now "
            f"{'' if now.model else 'served '}{now}. If that is a new model, give it {anew}. If "
            "you know that it is the same, add --same-model (same_model = true in a study)."
        )

    def admit(self, now: Served) -> str:
        """Record it, unless it is a `conflict`, which is returned."""
        if (now := now._replace(via="")) in self.known:
            return ""
        self.known = self._read()  # another worker may have been first
        if not (conflict := self.conflict(now)):
            self._storage.write(f"{self._folder}/{fingerprint(now)}", json.dumps(now).encode())
            self.known.add(now)
        return conflict

    def _read(self) -> set[Served]:
        names = (x for x in self._storage.names(self._folder) if not x.endswith(".partial"))
        return {Served(*json.loads(self._storage.read(name))) for name in names}
