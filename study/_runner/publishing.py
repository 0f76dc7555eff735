"""Copy each log into the study's folder as its task ends, so that the folder holds no other."""

from pathlib import Path

from inspect_ai.log import EvalLog

from protocol.errors import UserError
from study._folder.credentials import Credentials
from study._folder.logs import StoredWork, StudyFolder
from study._runner.attempt import Attempt


class Publisher:
    def __init__(self, folder: StudyFolder, credentials: Credentials) -> None:
        self._folder, self._credentials = folder, credentials

    def publish(self, attempt: Attempt, log: EvalLog, earlier: StoredWork) -> bool:
        """False if the task did not finish, or its log cannot be stored. The attempt says why."""
        if log.error:
            attempt.stop(log.error.message)
        if not (attempt.finished and log.status == "success"):
            return False
        attempt.check_metering(log)
        with attempt.writing():
            attempt.replies.close()
            try:
                scrubbed = self._credentials.scrubbed_log(Path(log.location))
                self._folder.publish(attempt.job, scrubbed, earlier.outdated)
            except UserError as error:
                attempt.stop(str(error))
            else:
                return True
        return False
