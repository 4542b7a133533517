# Builds and installs the extension with PGXS. Honours PG_CONFIG and DESTDIR.

EXTENSION_VERSION = 0.1

# Lower layers first: the install script is their SQL files, joined in this order.
LAYERS = core pg storage check exchange window mview publish

MODULE_big = pg_restock
OBJS = $(patsubst %.cpp,%.o,$(wildcard $(LAYERS:%=src/%/*.cpp)) src/module.cpp)
SQL_PARTS = src/install/schema.sql $(foreach layer,$(LAYERS),$(sort $(wildcard src/$(layer)/*.sql)))
MODULEDIR = extension
DATA = src/install/pg_restock.control
DATA_built = build/pg_restock--$(EXTENSION_VERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CONFIG ?= pg_config
PG_CPPFLAGS = -Isrc -isystem $(shell $(PG_CONFIG) --includedir-server)
PG_CXXFLAGS = -std=gnu++20 -Wall -Wextra -Wno-register -fno-strict-aliasing -fwrapv \
	-fno-semantic-interposition -fvisibility-inlines-hidden -MMD -MP $(WERROR)
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS links with $(CC).
$(shlib): CC = $(CXX)
$(shlib): CFLAGS = $(CXXFLAGS)

$(DATA_built): $(SQL_PARTS)
	@mkdir -p $(@D)
	cat $^ > $@

-include $(OBJS:.o=.d)
