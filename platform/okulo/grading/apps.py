"""Names this app to Django, and has the workflow follow every change to a visit."""

from django.apps import AppConfig


class GradingConfig(AppConfig):
    name = "okulo.grading"

    def ready(self) -> None:
        from okulo.grading import workflow  # noqa: PLC0415 - models can be imported only now
        from okulo.screening import signals  # noqa: PLC0415

        signals.visit_opened.connect(workflow.on_visit_opened)
        signals.visit_changed.connect(workflow.on_visit_changed)
        signals.sides_changed.connect(workflow.on_sides_changed)
