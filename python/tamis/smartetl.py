"""SmartETL's base classes. Once this is imported, they can also be imported from `smartetl` and `wikidata_filter`."""

from tamis._smartetl import modules
from tamis._smartetl.bases import *  # noqa: F403
from tamis._smartetl.buffers import *  # noqa: F403

modules.install()
