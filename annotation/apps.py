from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation.figure_cache import changes

        pre_migrate.connect(changes.stop_watching, sender=self)
        post_migrate.connect(changes.watch, sender=self)
