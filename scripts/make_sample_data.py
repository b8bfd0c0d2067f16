"""Write what this version stores, for later versions to open: python scripts/make_sample_data.py FOLDER.

FOLDER gets a zipped data folder, a backup and an archive of one study of tones with simulated ratings.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "EARWITNESS_S3_BUCKET", "DJANGO_SETTINGS_MODULE"):
            os.environ.pop(name, None)
        os.environ.update(EARWITNESS_HOME=home, EARWITNESS_SECRET_KEY="kept out of the folder")
        from evalsite.startup import start_django

        start_django()
        from django.db import connection

        from annotation.backups.archive import export_study
        from annotation.backups.backup import back_up
        from tests.annotation.backups.samples import rated_study

        study = rated_study()
        back_up(out / "backup.zip")
        export_study(study, out / "archive.zip")
        connection.close()
        shutil.make_archive(str(out / "data-folder"), "zip", home)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
