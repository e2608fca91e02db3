# As in the source, so that the links between pages hold.
manualdir = $(docdir)/doc
dist_manual_DATA = $(wildcard $(srcdir)/doc/*.md) doc/flame-graph.png

EXTRA_DIST += doc/tapset_reference.py
.PHONY: tapset-reference
tapset-reference:
	$(srcdir)/doc/tapset_reference.py $(srcdir)/trace/tapset >$(srcdir)/doc/tapsets.md

examplesdir = $(manualdir)/examples
dist_examples_DATA = doc/examples/shop.c doc/examples/shop_probes.d
