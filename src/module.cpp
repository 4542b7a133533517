// Library start-up: the magic block and the settings.
#include "join/planner.h"
#include "mview/hooks.h"
#include "pg/injection.h"
#include "pg/locks.h"

extern "C" {
PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(); // NOLINT(bugprone-reserved-identifier): the server's name
}

char *restock::injection_point_setting = nullptr;

void _PG_init()
{
    DefineCustomIntVariable("restock.lock_wait",
                            "Longest total wait for locks in a call with no lock_wait argument.",
                            nullptr, &restock::lock_wait_setting, 60 * 1000, 0, INT_MAX,
                            PGC_USERSET, GUC_UNIT_MS, nullptr, nullptr, nullptr);
    DefineCustomStringVariable("restock.injection_point",
                               "For tests: the point at which calls wait.", nullptr,
                               &restock::injection_point_setting, nullptr, PGC_SUSET,
                               GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, nullptr, nullptr, nullptr);
    MarkGUCPrefixReserved("restock");
    restock::install_mview_hooks();
    restock::install_join_hook();
}
