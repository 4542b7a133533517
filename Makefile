# Builds and installs the extension with PGXS. Honours PG_CONFIG and DESTDIR.
# The developer goals are described in docs/development.md.

DEVELOPER_GOALS = test test-assert test-sanitize test-rewrite test-versions test-packages \
	freeze dist deb stress fuzz demo bench client server lint format

ifneq ($(filter $(DEVELOPER_GOALS),$(MAKECMDGOALS)),)

# These install what they lack, so they must not need PGXS. Make hands its command-line variables
# to the scripts through the environment.
# A dollar sign in these is the shell's or the regular expression's, not make's.
override CMD := $(value CMD)
override FILTER := $(value FILTER)
export CMD FILTER

.PHONY: $(DEVELOPER_GOALS)
.NOTPARALLEL:
$(DEVELOPER_GOALS):
	@scripts/$@

# A build goal named beside them runs in a make of its own.
.PHONY: all install uninstall clean
all install uninstall clean:
	@$(MAKE) $@

else

CONTROL = src/install/pg_restock.control
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(CONTROL))

# Lower layers first: the install script is their SQL files, joined in this order.
LAYERS = core pg storage check exchange mview join dimension window publish rewrite load flow

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS not found: install the server's development package, or set PG_CONFIG)
endif

# Each server and set of flags has its own objects.
OBJECT_DIR := build/objects-$(firstword $(shell \
	{ $(PG_CONFIG); echo '$(WERROR) $(COPT)'; } | cksum))

MODULE_big = pg_restock
SOURCES = $(wildcard $(LAYERS:%=src/%/*.cpp)) src/module.cpp
OBJS = $(SOURCES:src/%.cpp=$(OBJECT_DIR)/%.o)
SQL_PARTS = src/install/schema.sql $(foreach layer,$(LAYERS),$(sort $(wildcard src/$(layer)/*.sql)))
MODULEDIR = extension
# The frozen script of a release is only for the test of upgrades.
DATA = $(CONTROL) $(wildcard src/install/pg_restock--*--*.sql)
DATA_built = build/pg_restock--$(EXTENSION_VERSION).sql
EXTRA_CLEAN = build

PG_CPPFLAGS := -Isrc -isystem $(shell $(PG_CONFIG) --includedir-server)
PG_CXXFLAGS = -std=gnu++23 -Wall -Wextra -Wno-register -fno-strict-aliasing -fwrapv \
	-fno-semantic-interposition -fvisibility-inlines-hidden -MMD -MP $(WERROR) $(COPT)
# Our own functions call each other directly, not through the dynamic linker.
SHLIB_LINK = -Wl,-Bsymbolic-functions -lz -lzstd $(RUNTIME_LINK)
override with_llvm = no

include $(PGXS)

# A relocatable server may name compilers that only its builder had. Their flags go with them.
ifeq ($(shell command -v $(firstword $(CXX))),)
CXX = g++
override CXXFLAGS = -O2 -g $(PG_CXXFLAGS)
override CPPFLAGS += -idirafter src/pg/absent
override LDFLAGS =
endif

ifneq ($(shell test "$$($(CXX) -dumpversion | cut -d. -f1)" -ge 16 && echo yes),yes)
$(error pg_restock needs GCC 16 or later, and "$(CXX)" is not that: set CXX)
endif

# PGXS links with $(CC).
$(shlib): CC = $(CXX)
$(shlib): CFLAGS = $(CXXFLAGS)

$(OBJECT_DIR)/%.o: src/%.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS) -c -o $@ $<

$(DATA_built): $(SQL_PARTS)
	cat $(SQL_PARTS) > $@

# Rewritten when the list changes, so that another server or a deleted file causes a relink.
INPUTS = $(OBJS) $(SQL_PARTS) $(RUNTIME_LINK)
$(shlib) $(DATA_built): build/inputs
build/inputs: FORCE
	@mkdir -p $(@D)
	@echo $(INPUTS) | cmp -s - $@ || echo $(INPUTS) > $@

.PHONY: FORCE
print-%: FORCE
	@echo $($*)

-include $(OBJS:.o=.d)

endif
