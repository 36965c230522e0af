"""Names this app to Django, and has it queue a job for each capture that arrives."""

from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "okulo.analysis"

    def ready(self) -> None:
        from okulo.analysis import job_queue  # noqa: PLC0415 - models can be imported only now
        from okulo.screening import signals  # noqa: PLC0415

        signals.capture_received.connect(job_queue.on_capture_received)
