import sys

from okulo.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
