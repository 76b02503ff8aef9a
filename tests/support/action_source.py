"""For the Actions framework's own Python: a source that reads events from a file."""

from pathlib import Path

from datahub_actions.event.event_envelope import EventEnvelope
from datahub_actions.source.event_source import EventSource


class FileSource(EventSource):
    def __init__(self, path):
        self.lines = Path(path).read_text().splitlines()

    @classmethod
    def create(cls, config_dict, ctx):
        return cls(config_dict["path"])

    def events(self):
        return map(EventEnvelope.from_json, self.lines)

    def ack(self, event, processed=True):
        pass

    def close(self):
        pass
