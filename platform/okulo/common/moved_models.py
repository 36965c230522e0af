"""Adds a migration operation that Django lacks. Released migrations use it, so its behaviour must not change."""

from typing import Any

from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState


class MoveModel(Operation):
    """Takes a model over from another app, with its rows, and points every relation at its new home."""

    reversible = False

    def __init__(self, name: str, old_app: str) -> None:
        self.name = name.lower()
        self.old_app = old_app

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        moved = state.models.pop((self.old_app, self.name))
        moved.app_label = app_label
        state.models[app_label, self.name] = moved
        for model in state.models.values():
            for name, field in model.fields.items():
                if field.remote_field and str(field.remote_field.model).lower() == f"{self.old_app}.{self.name}":
                    # States share their fields, so this one gets a copy.
                    repointed: Any = field.clone()
                    repointed.remote_field.model = f"{app_label}.{self.name}"
                    model.fields[name] = repointed
        state.clear_delayed_apps_cache()
        vars(state).pop("apps", None)
        vars(state)["_relations"] = None

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        before = from_state.apps.get_model(self.old_app, self.name)
        after = to_state.apps.get_model(app_label, self.name)
        schema_editor.alter_db_table(after, before._meta.db_table, after._meta.db_table)  # noqa: SLF001 - Django's name
