"""The name by which messages tell the postmaster to run us."""

import sys

#: SpamAssassin's daemon is called `spamd` too, so the installed service goes by the longer name.
COMMAND = "spamd-milter" if "spamd-milter" in sys.argv[0] else "spamd"
