"""Runs `okulo export`, which writes a campaign's data to a file or a folder."""

from argparse import Namespace
from pathlib import Path

from django.utils._os import safe_join

from okulo.cli.progress import counted
from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django
from okulo.vault.durable import durable_file


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.cli.campaign_choice import campaign_named
    from okulo.exchange.exports import EXPORTS, start_export
    from okulo.ops import installation

    installation.check()
    campaign = campaign_named(options.campaign)
    if options.path.exists():
        raise OperatorError(f"{options.path} exists already. Choose another name.")
    export = EXPORTS[options.kind]
    if options.record_numbers and not (export.numbered_items or export.has_record_numbers):
        raise OperatorError(f"The {options.kind} export never holds record numbers.")
    items = counted(start_export(None, campaign, options.kind, record_numbers=options.record_numbers), "Exporting")
    try:
        if export.file_name.endswith(".zip") and options.path.suffix != ".zip":
            for name, content in items:
                path = Path(safe_join(options.path, name))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        else:
            with durable_file(options.path) as file:
                file.writelines(export.write(items))
    except OSError as error:
        raise OperatorError(f"The export failed: {error}") from error
    print(f"Written to {options.path}. It is not encrypted.")
    return 0
