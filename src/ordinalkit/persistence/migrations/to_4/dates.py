"""A model that was fitted on pandas' own reading of dates goes on reading them so."""

import json

from ordinalkit.persistence.migrations.stored import StoredFile


def keep_the_reading_of_dates(file: StoredFile) -> None:
    for model in file.objects("PrepareColumns"):
        if packed := model.attributes.get("_packed"):
            plain = json.loads(packed["text"])
            for column in plain["schema"]:
                if column["kind"] == "date":
                    column["date_format"] = "mixed"
            packed["text"] = json.dumps(plain)


STEPS = [keep_the_reading_of_dates]
