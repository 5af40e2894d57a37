"""Why a frame is traced in every process."""


class ObstacleError(Exception):
    """`reason` goes to `why` and to remotes, so it holds no text of the program's. `detail` may."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason, self.detail = reason, str(detail)
