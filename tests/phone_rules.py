"""Running the phone's rules in Node, beside the server's."""

import json
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "mobile_client/okulo_capture/src"


def on_the_phone(module, function, calls):
    """Calls one of the phone's functions with each list of arguments, and returns the answers."""
    script = f"""
    import {{ json }} from "node:stream/consumers";
    import {{ {function} }} from "{(SOURCE / module).as_uri()}";
    console.log(JSON.stringify((await json(process.stdin)).map((given) => {function}(...given))));
    """
    node = ["node", "--input-type=module", "--eval", script]
    finished = subprocess.run(node, input=json.dumps(calls, default=str), capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)
