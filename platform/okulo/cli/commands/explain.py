"""Runs `okulo explain`, which draws what a network looked at in each image."""

import sys
from argparse import Namespace

from okulo.cli.commands.train import require_train_extra
from okulo.common.errors import OperatorError
from okulo.common.image_files import find_files
from okulo_vision.decode import decode, read_file
from okulo_vision.manifest import find_bundle, read_bundle
from okulo_vision.photo import UnreadableImageError


def run(options: Namespace) -> int:
    require_train_extra()
    from okulo_training.explain import Explainer

    explainer = Explainer(*read_bundle(find_bundle(options.bundle)))
    refused = False
    for number, path in enumerate(find_files(options.paths), 1):
        try:
            output, probability, picture = explainer.explain(decode(read_file(path)).rgb, options.output)
            options.out.mkdir(parents=True, exist_ok=True)
            target = options.out / f"{number}-{path.stem}.png"
            picture.save(target)
            print(f"{target}: {output} {probability:.1%}")
        except UnreadableImageError as error:
            print(f"{path}: {error}", file=sys.stderr)
            refused = True
        except OSError as error:
            raise OperatorError(f"{options.out} can't be written: {error.strerror}.") from error
    return int(refused)
