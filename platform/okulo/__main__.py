import sys

from okulo.project.cli import main

if __name__ == "__main__":
    sys.exit(main())
