"""Adds the search index. It is filled after the migrations, by `people.indexing`, which needs the server's keys."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("people", "0006_details")]

    operations = [
        migrations.RemoveIndex("person", "people_pers_name_ke_3037f3_idx"),
        migrations.RemoveIndex("person", "people_pers_phone_k_13afed_idx"),
        migrations.AddField("person", "indexed", models.BooleanField(default=False)),
        migrations.AddIndex(
            "person", models.Index(condition=models.Q(("indexed", False)), fields=["id"], name="people_to_index")
        ),
        migrations.CreateModel(
            name="SearchTerm",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "person_id", "term", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=models.DO_NOTHING,
                        related_name="search_terms",
                        to="people.person",
                    ),
                ),
                ("term", models.BigIntegerField()),
            ],
            options={"indexes": [models.Index(fields=["term", "person"], name="people_by_term")]},
        ),
    ]
