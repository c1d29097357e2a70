import sys

from gaussderiv.cli import main

sys.exit(main())
